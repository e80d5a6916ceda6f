/* What /proc says of a process. It may end at any moment, and then there is nothing to say. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* -1 for what is unknown. */
struct proc_status {
	int64_t pid; /* of the process, where the id is a thread's */
	int64_t parent_pid;
	int64_t threads;
	int64_t rss_bytes;
	int64_t seccomp;
};

struct proc_status proc_status(int pid);

/* Never NULL. */
GStrv proc_command(int pid);

struct proc_mapping {
	uint64_t start, end, file_offset;
	char link[64]; /* opens the file even if it was deleted, or is in a container */
};

/* The mappings of files' code, by address. */
GArray *proc_code_mappings(int pid);

/* A link that opens the very file behind one of our descriptors, whatever has happened to its name. */
char *proc_fd_link(int fd);

/* The path that such a link, or any in /proc, stands for; or NULL. */
char *proc_link_path(const char *link);

/* Whether its exec raised its rights, as that of a set-user-ID program does. */
bool proc_is_secure_exec(int pid);
