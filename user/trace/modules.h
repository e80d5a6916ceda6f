/*
 * The files that traced code comes from. Each is held open from when it is first seen, so its names outlive the
 * process and the file's path. Any thread may call these.
 */
#pragma once

#include "binary/elf_file.h"
#include "target/cpython.h"
#include "target/roots.h"
#include "trace/programs.h"

struct module {
	struct file_identity identity;
	char *path;
	/* Set by modules_open(), and for its thread alone. `elf` stays NULL for a file that is not ELF. */
	int fd;
	uint32_t id;
	struct elf_file *elf;
	struct cpython *python;			 /* or NULL */
	bool is_interpreter;			 /* all its code is CPython's, or starts that */
	bool is_go, is_sanitized, raises_rights; /* of an executable */
	bool is_too_slow;			 /* to read, so the above may be lacking */

	GMutex naming;
	int naming_fd; /* the file or a copy of it; -1 if it could not be found */
	bool is_copy;
	uid_t uid; /* of whoever decides what it holds */
	gid_t gid;
};

struct modules;

/* With no programs, the files are only read. */
struct modules *modules_create(struct programs *programs);
void modules_destroy(struct modules *modules);
DESTROYED_BY(modules, modules_destroy)

/* Describes the file to the BPF programs, the first time. NULL, with errno, if it cannot be opened. */
struct module *modules_open(struct modules *modules, const char *path);

/* The paths in events start at their process's root, which may be a container's. */
struct roots *modules_roots(const struct modules *modules);

/* These note a file that the BPF programs met, and look for it under the roots. */
struct module *modules_add_record(struct modules *modules, const struct file_record *file);
void modules_add_event(struct modules *modules, const struct module_event *event);

/* modules_open() for a file that was noted. If it was not found, its `fd` is -1. */
struct module *modules_find(struct modules *modules, const struct file_identity *identity);

/* By the id in a frame, or NULL. */
struct module *modules_by_id(struct modules *modules, uint64_t id);

/* Whether it is open, and has not been written to since. */
bool module_is_intact(const struct module *module);

/* For a file that has been unloaded, and so may be overwritten in place: names will come from a copy. */
void modules_preserve(struct modules *modules, struct module *module);
