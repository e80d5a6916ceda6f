/* What `run` and `attach` share: their options, their timers, and the report at the end. */
#pragma once

#include "cli/options.h"
#include "target/sudo.h"
#include "trace/tracee.h"

typedef struct tracing {
	/* From the options. */
	struct view_options view;
	char *output;
	struct limits limits;
	int64_t duration_ns, period_ns;
	GArray *marks;
	gboolean sudo; /* and this process is not root */
	GStrv operands;

	struct capture_writer *writer;
	struct tracer *tracer;
	GPtrArray *tracees;
	bool begun;
	int64_t deadline_ns, next_marker_ns;
} tracing;

void tracing_clear(struct tracing *tracing);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(tracing, tracing_clear)

bool tracing_parse(struct tracing *tracing, GOptionContext *context, char **argv, GError **error);

/* Loads the programs and reserves the capture, by default under the target's name and pid. */
bool tracing_prepare(struct tracing *tracing, const char *name, int pid, GError **error);

/* Nothing can refuse the job any more: puts the capture in place, and starts the timers. */
bool tracing_begin(struct tracing *tracing, GError **error);

/* Waits for a descriptor, a notice or a timer, and acts on the last two. Afterwards there may be no tracees. */
void tracing_wait(struct tracing *tracing, int fd);

/* Ends all tracees. */
void tracing_stop(struct tracing *tracing);

/* Stops, finishes the capture and prints its report. */
bool tracing_finish(struct tracing *tracing, GError **error);

void tracing_say_done(const struct tracing *tracing);
