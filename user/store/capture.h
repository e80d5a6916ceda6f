/* A capture, read whole into memory. It may still be being written. */
#pragma once

#include "base/error.h"
#include "model/process.h"
#include "model/stack.h"

struct capture {
	GPtrArray *processes; /* each has a marker, and its changes lie between its markers */
	GArray *warnings;     /* of every process, each with its pid */
	struct method method;
	bool complete;
	bool has_threads;	       /* among its handles */
	GPtrArray *stacks, *locations; /* by id, less one */
};

struct capture *capture_read(const char *path, GError **error);

/* One process of a capture that is being written, up to its last marker. It is whole unless a warning says not. */
struct capture *capture_read_so_far(const char *path, int64_t process, GError **error);

void capture_destroy(struct capture *capture);
DESTROYED_BY(capture, capture_destroy)

static inline const struct stack *capture_stack(const struct capture *capture, uint64_t id)
{
	return g_ptr_array_index(capture->stacks, id - 1);
}
