/* What one process has done since its last marker, for the live view. It is in no capture yet. */
#pragma once

#include "trace/history.h"
#include "trace/stack_tree.h"

struct glimpsed_site {
	int64_t bytes;
	uint64_t stack;
	GArray *frames; /* uint64_t, innermost first */
};

struct glimpse {
	struct process *process; /* with no records */
	char *marker;
	int64_t bytes; /* the delta of the heap and the mappings */
	GArray *sites; /* those that changed most, in either direction */
};

/* NULL before its start and after its end. */
struct glimpse *glimpse_create(struct history *history, const struct stack_tree *stacks);
void glimpse_destroy(struct glimpse *glimpse);
