/* Opens the files that a target names: under its own root, and with no more than its own rights. */
#pragma once

#include <sys/types.h>

#include "base/cleanup.h"
#include "shared.h"

/* The roots of heapdelta and of the processes that it has met. Any thread may use them. */
struct roots;

struct roots *roots_create(void);
void roots_destroy(struct roots *roots);
void roots_add(struct roots *roots, int pid);

/* What one user sees of the files. */
typedef struct viewpoint {
	int root; /* or -1, and then nothing opens */
	uid_t uid;
	gid_t gid;
} viewpoint;

static inline void viewpoint_clear(struct viewpoint *viewpoint)
{
	close_fd(&viewpoint->root);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(viewpoint, viewpoint_clear)

/* These two give a new descriptor for a root, or -1: the one on that mount, or under which the path is that file. */
int roots_on_mount(struct roots *roots, uint64_t mount);
int roots_holding(struct roots *roots, const char *path, const struct file_identity *identity);

/* A regular file that is not empty, for reading; or -1. */
int viewpoint_open(const struct viewpoint *viewpoint, const char *path);

/* False unless it is a regular file. */
bool file_identify(int fd, struct file_identity *identity);
bool file_is(int fd, const struct file_identity *identity);
