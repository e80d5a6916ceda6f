/* The work of `attach`, which a burst of `watch` does as well. */
#pragma once

#include "cli/tracing.h"

/* Traces the processes, given as int, to the end, and prints the report. */
bool attach_to(struct tracing *tracing, const GArray *pids, GError **error);
