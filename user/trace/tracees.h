/* All the traced processes, kept in step with the births and deaths that the kernel reports. */
#pragma once

#include "trace/tracee.h"

struct tracees {
	struct tracer *tracer;
	GHashTable *by_pid;
	GHashTable *lost; /* the pids that could not be joined, each counted once */
	bool stopped;
	GError *first_failure; /* at an exec */
};

struct tracees *tracees_create(struct tracer *tracer);
void tracees_destroy(struct tracees *tracees);

/* NULL if it is not traced. */
struct tracee *tracees_find(const struct tracees *tracees, int pid);

/* Does nothing for a process that is traced already. */
bool tracees_join(struct tracees *tracees, int pid, enum joining how, GError **error);

/* Joins the present descendants of all tracees, but heapdelta itself. */
void tracees_join_descendants(struct tracees *tracees);

/* Takes in the new images, arms what they have loaded, and ends those that have died. */
void tracees_catch_up(struct tracees *tracees);

/* Ends them all, and follows nothing more. */
void tracees_stop(struct tracees *tracees);
