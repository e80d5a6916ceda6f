/* What /proc says of a process. It may end at any moment, and then there is nothing to say. */
#pragma once

#include <stdint.h>

#include "base/cleanup.h"

/* -1 for what is unknown. */
struct proc_status {
	int64_t pid; /* of the process, where the id is a thread's */
	int64_t parent_pid;
	int64_t threads;
	int64_t rss_bytes, file_bytes;
	int64_t seccomp;
	int64_t uid; /* the real one */
	int64_t effective_uid;
	int64_t inner_pid; /* as it sees itself, in its own namespace */
	bool is_stopped;
};

struct proc_status proc_status(int pid);

/* Never NULL. */
GStrv proc_command(int pid);

/* The same from words that each end in a NUL. */
GStrv proc_split_command(const char *words, size_t size);

/* Its comm. Never NULL. */
char *proc_name(int pid);

/* Seconds since it was forked. */
int64_t proc_age_s(int pid);

/* The CPU time that its threads have spent in the kernel, or -1. */
int64_t proc_kernel_ns(int pid);

/* The process behind a pidfd; 0 or less if it is dead, or in no namespace that the caller can see. */
int proc_pid_of(int pidfd);

/* The ids, as int, of all processes. */
GArray *proc_all(void);

/* A thread that has not exited and is not `other_than`, the leader if it will do; or 0. */
int proc_live_thread(int pid, int other_than);

/* Whether /proc is mounted, and shows the caller's own pid namespace. */
bool proc_is_ours(void);

int proc_open_root(int pid);

/* Opens a path as a process with that root would see it. No link can lead out. */
int open_inside(int root, const char *path, int flags);

/* For reading, from an O_PATH descriptor that is known to be of a regular file. */
int proc_reopen(int handle);

/* A link that opens the very file behind one of our descriptors, whatever has happened to its name. */
char *proc_fd_link(int fd);

/* The path that such a link, or any in /proc, stands for; or NULL. */
char *proc_link_path(const char *link);

/* Whether its exec raised its rights, as that of a set-user-ID program does. */
bool proc_is_secure_exec(int pid);
