/* The loaded BPF programs, and user space's side of their maps. */
#pragma once

#include <stdint.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "shared.h"

struct limits {
	int64_t max_blocks;
	int64_t buffer_bytes; /* of the ring; the maps of changes grow with it */
};

struct programs {
	struct skeleton *skeleton;
	bool multi;
	int on_site, on_return;
	/* Shared with the kernel. */
	struct image *images;
	struct probe *probes;
	struct control *control;
	struct code_mapping *code_mappings;
	int64_t changes_capacity;
};

struct programs *programs_load(const struct limits *limits, GError **error);
void programs_destroy(struct programs *programs);
DESTROYED_BY(programs, programs_destroy)

/* An image of 0 removes the process. */
void programs_set_image(struct programs *programs, int pid, uint32_t image);

/* Whether this signal was raised only to hold this thread. It is said once. */
bool programs_take_hold(struct programs *programs, int thread, int signal);

/* Sets the layout's id, to the one that the file already has or to a new one. */
void programs_set_module(struct programs *programs, const struct file_identity *identity, struct module_layout *layout);

/* Publishes where an image's code is, unless that has changed since its `loads` was read, before the look. */
void programs_set_code(struct programs *programs, struct image *image, uint64_t loads, const GArray *mappings);

int programs_ring_fd(const struct programs *programs);

typedef void change_visitor(const struct change_key *key, const struct change_value *value, void *data);

/* Turns the programs to the other side, and waits until none writes to the old one. Returns that side. */
int programs_switch_sides(struct programs *programs);

/* Visits and removes the changes on a side that is not being written. */
bool programs_take_changes(struct programs *programs, int side, change_visitor *visit, void *data);

/* Frees the table of an image's blocks, once nothing counts them. */
void programs_drop_blocks(struct programs *programs, uint32_t image);
