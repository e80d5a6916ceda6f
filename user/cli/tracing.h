/* What the tracing commands share: their options, their timers, and the report at the end. */
#pragma once

#include "cli/answerer.h"
#include "cli/gate.h"
#include "cli/live.h"
#include "target/sudo.h"

typedef struct tracing {
	/* From the options. */
	struct view_options view;
	struct gate gate;
	char *output;
	struct tracer_options options;
	int64_t duration_ns, period_ns, sample_bytes, max_memory;
	gboolean python_objects, is_live;
	gboolean sudo; /* and this process is not root */
	GStrv operands, pack_files;
	bool is_run;
	bool quiet; /* about being ready */

	struct capture_writer *writer;
	struct tracer *tracer;
	struct tracees *tracees;
	struct mark_server *mark_server;
	struct answerer *answerer;
	struct live *live;
	bool begun, lacks_descriptors;
	int verdict;	  /* its status */
	char *conclusion; /* and its sentence */
	int64_t deadline_ns, next_marker_ns, next_check_ns;
} tracing;

void tracing_clear(struct tracing *tracing);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(tracing, tracing_clear)

bool tracing_parse(struct tracing *tracing, GOptionContext *context, char **argv, GError **error);

/* A descriptor for SIGINT, SIGTERM and SIGHUP. It blocks them, so call it before any thread starts. */
int tracing_stop_signals(void);

/* A process's name, as a part of a file's. */
char *tracing_plain_name(const char *name);

/* Loads the programs and reserves the capture, by default under the target's name and pid. */
bool tracing_prepare(struct tracing *tracing, const char *name, int pid, GError **error);

/* Nothing can refuse the job any more: puts the capture in place, and starts the timers. */
bool tracing_begin(struct tracing *tracing, GError **error);

/*
 * Acts on notices, `mark` and the timers, and may stop. Unless `fd` is -1, waits for it or for one of them,
 * and returns whether it is readable.
 */
bool tracing_serve(struct tracing *tracing, int fd);

/* Ends all tracees. */
void tracing_stop(struct tracing *tracing);

/* Reads the capture back, whatever has become of its name. */
struct report *tracing_report(const struct tracing *tracing, GError **error);

/* Stops, finishes the capture and prints its report. */
bool tracing_finish(struct tracing *tracing, GError **error);

/* Prints the last line, and returns the exit status. A broken rule comes before the error, which may be NULL. */
int tracing_conclude(const struct tracing *tracing, const GError *error);
