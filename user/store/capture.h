/* A capture, read whole into memory. It may still be being written. */
#pragma once

#include "base/error.h"
#include "model/process.h"
#include "model/stack.h"
#include "store/database.h"

struct capture {
	GPtrArray *processes; /* each has a marker, and its changes lie between its markers */
	GArray *warnings;     /* of every process, each with its pid */
	struct method method;
	bool complete;
	bool has_threads;	       /* among its handles */
	GPtrArray *stacks, *locations; /* by id, less one */
};

struct capture *capture_read(const char *path, GError **error);

/*
 * The same from files that are open; the path is for messages. Given a process's id, it reads that one alone, up to its
 * last marker, and takes it for whole unless a warning says not.
 */
struct capture *capture_read_files(struct capture_files files, const char *path, int64_t process, GError **error);
void capture_destroy(struct capture *capture);
DESTROYED_BY(capture, capture_destroy)

static inline const struct stack *capture_stack(const struct capture *capture, uint64_t id)
{
	return g_ptr_array_index(capture->stacks, id - 1);
}
