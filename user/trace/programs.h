/* The loaded BPF programs, and user space's side of their maps. */
#pragma once

#include <stdint.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "shared.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

#define SMALL_TABLE 65536 /* of blocks: it holds exactly its number, and is read in a moment */

struct limits {
	int64_t max_blocks;
	bool few_blocks;      /* are expected, so that no room is worth taking ahead */
	int64_t buffer_bytes; /* of the ring; the maps of changes grow with it */
};

struct map_fds {
	int ring, processes, free_images, code_pages, buckets, blocks, awaited_calls, pack_calls;
};

struct programs {
	struct skeleton *skeleton;
	bool multi, reads_python;
	int on_site, on_return;
	/* Shared with the kernel. */
	struct image *images;
	struct probe *probes;
	struct role *roles;
	struct duty *duties;
	struct control *control;
	struct map_fds maps;
	int64_t bucket_count;
	int64_t max_blocks, changes_capacity;
};

struct programs *programs_load(const struct limits *limits, GError **error);
void programs_destroy(struct programs *programs);
DESTROYED_BY(programs, programs_destroy)

/* From now on each new process gets an image, if its name matches and it is under the cgroup, which may be -1. */
bool programs_follow_all(struct programs *programs, const struct name_filter *names, int cgroup, GError **error);

/* The thread's process if this signal was raised only to hold it, and otherwise 0. It is said once. */
int programs_take_hold(struct programs *programs, int thread, int signal);

/* Sets the layout's id, to the one that the file already has or to a new one. */
void programs_set_module(struct programs *programs, const struct file_identity *identity, struct module_layout *layout);

/* Lets walks through this module read Python frames. */
void programs_set_python(struct programs *programs, uint32_t module, const struct python_build *build);

typedef void change_visitor(const struct change_key *key, const struct change_value *value, void *data);

/* Turns the programs to the other side, and waits until none writes to the old one. Returns that side. */
int programs_switch_sides(struct programs *programs);

/* Visits and removes the changes on a side that is not being written. */
bool programs_take_changes(struct programs *programs, int side, change_visitor *visit, void *data);
