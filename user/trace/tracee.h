/* One traced process: its probes, and the image that it is running now. */
#pragma once

#include "target/perf_file.h"
#include "trace/cost.h"
#include "trace/libraries.h"

struct tracee {
	struct tracer *tracer;
	int pid;
	int thread;  /* one that lives, through which /proc is read */
	int process; /* a pidfd, for one that was joined: its exit may have gone by just before that */
	struct probe_set *probes;
	bool missed; /* an image ran unprobed, and none has been counted since */

	struct image *image;
	struct libraries *libraries;
	struct module *executable;
	struct process *description; /* NULL for an image that is left out of the capture */
	struct perf_file perf_file;
	bool published;
	uint64_t walks_at_look;
	struct cost cost;
};

enum joining {
	JOIN_RUNNING,
	JOIN_LAUNCHER,	    /* heapdelta's own child, before its exec */
	JOIN_HELD_LAUNCHER, /* the same, under ptrace */
};

/* These record a failure as a warning too, and go on as far as they can. */

/* Takes in a process that exists already. NULL if it has gone or cannot be traced; with no error if it is known. */
struct tracee *tracee_join(struct tracer *tracer, int pid, enum joining how, GError **error);

/* Takes in a process from its first birth event. `parent` is NULL unless a tracee forked it. */
struct tracee *tracee_create(struct tracer *tracer, const struct birth_event *birth, size_t size,
			     const struct tracee *parent);

/* For a launcher that is not held: arms the program that it is about to run. */
bool tracee_expect(struct tracee *tracee, struct module *program, GError **error);

/* Ends its image, and begins the next. */
bool tracee_exec(struct tracee *tracee, const struct birth_event *birth, size_t size, GError **error);

/* Places the end marker, records the rest and removes the probes. */
void tracee_destroy(struct tracee *tracee);

/* Acts on what happened while the process was not held. */
void tracee_catch_up(struct tracee *tracee);

/* The same for what nothing announces. Call it now and then. */
void tracee_check(struct tracee *tracee);

/* Moves the probes to another thread, if they follow this one. */
void tracee_lose_thread(struct tracee *tracee, int thread);

/* Whether the loader has done its first work, or there is none. The program's own code comes after that. */
bool tracee_is_loaded(const struct tracee *tracee);

/* Returns whether it was being counted, and so has the marker. */
bool tracee_mark(struct tracee *tracee, enum marker_source source, const char *label);
