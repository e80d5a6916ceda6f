#include "store/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

/* Private to its owner, since it holds command lines. */
static int create_file(const struct draft *draft, char **name, int *fd, uid_t owner, gid_t group)
{
	*name = g_strdup_printf("%s.%06x", draft->name, g_random_int_range(0, 1 << 24));
	*fd = openat(draft->folder, *name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	return *fd < 0 || fchown(*fd, owner, group) ? errno : 0;
}

int draft_create(struct draft *draft, const char *path, uid_t owner, gid_t group)
{
	g_autofree char *folder = g_path_get_dirname(path);

	*draft = (struct draft){ { -1, -1 }, .name = g_path_get_basename(path) };
	draft->folder = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (draft->folder < 0)
		return errno;
	return create_file(draft, &draft->database_name, &draft->files.database, owner, group) ?:
		       create_file(draft, &draft->journal_name, &draft->files.journal, owner, group);
}

static int move(const struct draft *draft, char **name, const char *suffix)
{
	g_autofree char *wanted = g_strconcat(draft->name, suffix, NULL);

	if (renameat(draft->folder, *name, draft->folder, wanted))
		return errno;
	g_free(*name);
	*name = g_steal_pointer(&wanted);
	return 0;
}

/* The journal first, or a killed tracer's could be played back into the new file. */
int draft_publish(struct draft *draft)
{
	return move(draft, &draft->journal_name, JOURNAL_SUFFIX) ?: move(draft, &draft->database_name, "");
}

static bool is_named(const struct draft *draft, int fd, const char *name)
{
	struct stat own, named;

	return !fstat(fd, &own) && !fstatat(draft->folder, name, &named, AT_SYMLINK_NOFOLLOW) &&
	       own.st_dev == named.st_dev && own.st_ino == named.st_ino;
}

bool draft_is_in_place(const struct draft *draft)
{
	return is_named(draft, draft->files.database, draft->name);
}

void draft_clear(struct draft *draft)
{
	bool was_published = !g_strcmp0(draft->database_name, draft->name);

	if (is_named(draft, draft->files.journal, draft->journal_name) &&
	    (!was_published || !lseek(draft->files.journal, 0, SEEK_END)))
		unlinkat(draft->folder, draft->journal_name, 0);
	if (!was_published && is_named(draft, draft->files.database, draft->database_name))
		unlinkat(draft->folder, draft->database_name, 0);
	capture_files_close(&draft->files);
	close_fd(&draft->folder);
	g_free(draft->name);
	g_free(draft->database_name);
	g_free(draft->journal_name);
}
