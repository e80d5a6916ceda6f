/* One traced process: its probes, and the image that it is running now. */
#pragma once

#include "trace/tracer.h"

struct tracee;

/* `held` says that the caller holds it with ptrace, at each exec and each load of a library. */
struct tracee *tracee_create(struct tracer *tracer, int pid, bool held);

/* Places the end marker, records the rest and removes the probes. */
void tracee_destroy(struct tracee *tracee);

/* Ends the image before, if any, then arms and starts counting the one that is running now. */
bool tracee_begin_image(struct tracee *tracee, GError **error);

/* Arms the libraries that have appeared. A failure is also recorded as a warning. */
bool tracee_refresh(struct tracee *tracee, GError **error);

/* Acts on an exec, or the load of a library, at which the process was not held. */
void tracee_catch_up(struct tracee *tracee);

/* Whether the loader has done its first work, or there is none. The program's own code comes after that. */
bool tracee_is_loaded(const struct tracee *tracee);

/* Whether the program can bring in code that is not there yet, through dlopen or exec. */
bool tracee_may_load_more(const struct tracee *tracee);

void tracee_mark(struct tracee *tracee, enum marker_source source);

/* Records that something went wrong which makes the image's figures incomplete. */
void tracee_record_error(struct tracee *tracee, const char *code, const GError *error);
