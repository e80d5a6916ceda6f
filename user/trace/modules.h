/*
 * The files that traced code comes from. Each is held open from when it is first seen, so its names outlive the
 * process and the file's path. Any thread may call these.
 */
#pragma once

#include "binary/elf_file.h"
#include "binary/symbols.h"
#include "trace/programs.h"

struct module {
	struct file_identity identity;
	char *path;
	/* Set by modules_open(), and for its thread alone. `elf` stays NULL for a file that is not ELF. */
	int fd;
	uint32_t id;
	struct elf_file *elf;

	GMutex naming;
	int naming_fd; /* the file or a copy of it; -1 if it could not be found */
	bool is_copy;
	struct symbols *symbols;
};

struct modules;

struct modules *modules_create(struct programs *programs);
void modules_destroy(struct modules *modules);

/* Describes the file to the BPF programs, the first time. NULL, with errno, if it cannot be opened. */
struct module *modules_open(struct modules *modules, const char *path);

/* The paths in events start at their process's root, which may be a container's. */
void modules_add_root(struct modules *modules, int pid);

/* Notes a file that the BPF programs met first. */
void modules_add_event(struct modules *modules, const struct module_event *event, size_t size);

/* Opens the files that the BPF programs have met first, and adds those that are ELF. Returns one that is gone. */
const struct module *modules_add_discovered(struct modules *modules, GPtrArray *list);

/* For a file that has been unloaded, and so may be overwritten in place: names will come from a copy. */
void module_preserve(struct module *module);

/* As in struct stack. A file that has changed since it ran gives no names, rather than wrong ones. */
GArray *modules_frames_at(struct modules *modules, uint64_t frame);
