/*
 * Uprobes that have a name in tracefs, for kernels without uprobe_multi. The kernel takes a tenth of a second to
 * remove each nameless perf probe, and makes no other meanwhile, so a set for each process would cost seconds. Many
 * processes can join and leave a named one at once.
 */
#pragma once

#include "trace/links.h"

/* Whether tracefs is at hand. The first call also deletes the names that a killed tracer left. */
bool named_probes_available(void);

/* The tracepoint id of one of the request's sites, which has the program from now on; or -1, with errno. */
int named_probe_id(const struct link_request *request, guint index);

/* Once no process has an event on any. */
void named_probes_remove(void);
