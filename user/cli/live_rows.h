/* The lines of the live view: the processes that grew most since their last markers, each with its groups. */
#pragma once

#include "trace/tracer.h"

/* The strings are printable. */
struct live_row {
	int64_t bytes;
	char *text;
	GStrv stack; /* of a group, and otherwise NULL */
	bool is_process;
};

/* Remembers the names of frames. */
struct live_rows;

struct live_rows *live_rows_create(struct tracer *tracer, char *const *own);
void live_rows_destroy(struct live_rows *rows);
DESTROYED_BY(live_rows, live_rows_destroy)

/* An array of struct live_row, as things are now. */
GArray *live_rows_take(struct live_rows *rows, guint most_groups);
