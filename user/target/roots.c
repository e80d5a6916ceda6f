#include "target/roots.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/descriptors.h"
#include "target/proc.h"

#define MAX_ROOTS 256

struct root {
	int fd;
	uint64_t mount, inode;
};

struct roots {
	GMutex lock;
	GArray *all; /* oldest first */
};

struct roots *roots_create(void)
{
	struct roots *roots = g_new0(struct roots, 1);

	roots->all = array_new(sizeof(struct root), (GDestroyNotify)close_fd);
	roots_add(roots, getpid());
	return roots;
}

void roots_destroy(struct roots *roots)
{
	g_array_unref(roots->all);
	g_free(roots);
}

void roots_add(struct roots *roots, int pid)
{
	LOCK_SCOPE(&roots->lock);
	auto_fd fd = descriptor_keep(proc_open_root(pid));
	struct statx found;

	if (statx(fd, "", AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &found))
		return;
	array_for_each(struct root, root, roots->all)
		if (root->mount == found.stx_mnt_id && root->inode == found.stx_ino)
			return;
	if (roots->all->len == MAX_ROOTS)
		g_array_remove_index(roots->all, 1); /* the oldest but our own */
	g_array_append_val(roots->all, ((struct root){ g_steal_fd(&fd), found.stx_mnt_id, found.stx_ino }));
}

/* A chroot can share its mount with the root outside it, and was met later. */
int roots_on_mount(struct roots *roots, uint64_t mount)
{
	LOCK_SCOPE(&roots->lock);
	int fd = -1;

	array_for_each(struct root, root, roots->all)
		fd = root->mount == mount ? root->fd : fd;
	return fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

int roots_holding(struct roots *roots, const char *path, const struct file_identity *identity)
{
	LOCK_SCOPE(&roots->lock);

	array_for_each(struct root, root, roots->all) {
		auto_fd handle = open_inside(root->fd, path, O_PATH);

		if (file_is(handle, identity))
			return fcntl(root->fd, F_DUPFD_CLOEXEC, 0);
	}
	return -1;
}

struct opening {
	const struct viewpoint *viewpoint;
	const char *path;
	int fd;
};

/* Nothing is really opened until it is known to be a regular file. Those in /proc that can block have no size. */
static void open_plainly(struct opening *opening)
{
	auto_fd handle = open_inside(opening->viewpoint->root, opening->path, O_PATH);
	struct file_identity identity;

	if (file_identify(handle, &identity) && identity.size)
		opening->fd = proc_reopen(handle);
}

/* The system calls themselves change one thread alone, and this one ends afterwards. */
static void *open_as_other(void *data)
{
	struct opening *opening = data;
	struct __user_cap_data_struct nothing[2] = { 0 };

	syscall(SYS_setgroups, 0, NULL);
	setfsgid(opening->viewpoint->gid);
	setfsuid(opening->viewpoint->uid);
	/* A tracer that has capabilities in place of root may be unable to, and then has its own user's rights. */
	if (setfsuid(-1) &&
	    !syscall(SYS_capset, &(struct __user_cap_header_struct){ _LINUX_CAPABILITY_VERSION_3 }, nothing))
		open_plainly(opening);
	return NULL;
}

int viewpoint_open(const struct viewpoint *viewpoint, const char *path)
{
	struct opening opening = { viewpoint, path, -1 };

	if (!viewpoint->uid)
		open_plainly(&opening);
	else
		g_thread_join(g_thread_new("opener", open_as_other, &opening));
	return opening.fd;
}

bool file_identify(int fd, struct file_identity *identity)
{
	struct stat file;

	if (fstat(fd, &file))
		return false;
	*identity = (struct file_identity){ file.st_size, file.st_mtim.tv_sec, file.st_mtim.tv_nsec, file.st_ino };
	errno = EINVAL;
	return S_ISREG(file.st_mode);
}

bool file_is(int fd, const struct file_identity *identity)
{
	struct file_identity found;

	return file_identify(fd, &found) && !memcmp(&found, identity, sizeof(found));
}
