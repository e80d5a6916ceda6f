#include "store/database.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

#define NAME_PREFIX "/proc/heapdelta/" /* which exists nowhere; the two descriptors follow */
#define BUSY_TIMEOUT_MS 60000
#define FIRST_DESCRIPTOR 3 /* that SQLite accepts */

/* Writing, where the file allows it, lets SQLite undo what a killed tracer left half done. */
static int open_regular(const char *path)
{
	const int flags = O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
	struct stat file;

	if (lstat(path, &file) || !S_ISREG(file.st_mode))
		return -1;

	int fd = open(path, O_RDWR | flags);

	return fd >= 0 ? fd : open(path, O_RDONLY | flags);
}

bool capture_files_open(struct capture_files *files, const char *path, GError **error)
{
	g_autofree char *real = realpath(path, NULL);
	struct stat database, journal;

	*files = (struct capture_files){ -1, -1 };
	if (!real || access(real, R_OK))
		return fail(error, "cannot read %s (%s): check the path and its owner", path, g_strerror(errno));
	files->database = open_regular(real);
	if (fstat(files->database, &database) || !S_ISREG(database.st_mode))
		return fail(error, "%s is not a capture: give the file that `run` or `attach` wrote", path);

	g_autofree char *beside = g_strconcat(real, JOURNAL_SUFFIX, NULL);

	files->journal = open_regular(beside);
	if (fstat(files->journal, &journal) || journal.st_uid != database.st_uid)
		close_fd(&files->journal);
	return true;
}

void capture_files_close(struct capture_files *files)
{
	close_fd(&files->database);
	close_fd(&files->journal);
}

/* These stand in for SQLite's system calls. */

static int descriptor_named(const char *name)
{
	char *rest = "";
	long database = g_str_has_prefix(name, NAME_PREFIX) ? strtol(name + strlen(NAME_PREFIX), &rest, 10) : -1;
	long journal = *rest == ',' ? strtol(rest + 1, &rest, 10) : -1;

	errno = ENOENT;
	return (int)(!*rest ? database : g_str_equal(rest, JOURNAL_SUFFIX) ? journal : -1);
}

static int open_named(const char *name, int flags, int mode)
{
	int fd = descriptor_named(name);

	if (fd < 0)
		return -1;
	errno = EACCES;
	return (flags & O_ACCMODE) > (fcntl(fd, F_GETFL) & O_ACCMODE) ? -1 :
									fcntl(fd, F_DUPFD_CLOEXEC, FIRST_DESCRIPTOR);
}

static int stat_named(const char *name, struct stat *file)
{
	int fd = descriptor_named(name);

	return fd < 0 ? -1 : fstat(fd, file);
}

/* An empty journal is as good as none. */
static int empty_named(const char *name)
{
	int fd = descriptor_named(name);

	return fd < 0 ? -1 : ftruncate(fd, 0);
}

/* A journal's text could spell one of our names too. */
static int open_own_file(sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags, int *granted)
{
	sqlite3_vfs *plain = sqlite3_vfs_find("unix");

	file->pMethods = NULL;
	return flags & (SQLITE_OPEN_MAIN_DB | SQLITE_OPEN_MAIN_JOURNAL) ?
		       plain->xOpen(plain, name, file, flags, granted) :
		       SQLITE_CANTOPEN;
}

static void *register_vfs(void *unused)
{
	static sqlite3_vfs vfs;

	vfs = *sqlite3_vfs_find("unix");
	vfs.zName = "descriptors";
	vfs.xOpen = open_own_file;
	vfs.xSetSystemCall(&vfs, "open", (sqlite3_syscall_ptr)open_named);
	vfs.xSetSystemCall(&vfs, "stat", (sqlite3_syscall_ptr)stat_named);
	vfs.xSetSystemCall(&vfs, "unlink", (sqlite3_syscall_ptr)empty_named);
	sqlite3_vfs_register(&vfs, false);
	return (void *)vfs.zName;
}

sqlite3 *database_open(struct capture_files files)
{
	static GOnce once = G_ONCE_INIT;
	g_autofree char *name = g_strdup_printf(NAME_PREFIX "%d,%d", files.database, files.journal);
	sqlite3 *database;

	sqlite3_open_v2(name, &database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
			g_once(&once, register_vfs, NULL));
	sqlite3_busy_timeout(database, BUSY_TIMEOUT_MS);
	sqlite3_drop_modules(database, NULL);
	sqlite3_db_config(database, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
	sqlite3_db_config(database, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
	sqlite3_db_config(database, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
	/* The journal covers the tracer's death. The machine's would also end the target. */
	sqlite3_exec(database,
		     "PRAGMA temp_store = MEMORY; PRAGMA journal_mode = TRUNCATE; PRAGMA synchronous = OFF;"
		     "PRAGMA cell_size_check = ON",
		     NULL, NULL, NULL);
	return database;
}
