/* The formats of `history`. Each has a file of its own. */
#pragma once

#include "analysis/recurrence.h"
#include "report/report.h"

/* The caller checks the stream for errors. Of the selection, only `top` counts. */
typedef void history_format(const struct recurrences *found, const struct selection *selection, FILE *out);

history_format history_text, history_json, history_html;

static inline const struct digest *history_run(const struct recurrences *found, guint run)
{
	return g_ptr_array_index(found->digests, run);
}

/* "always", "since run-7.db", and the like. */
char *habit_text(const struct recurrences *found, const struct recurrence *recurrence);

/* How many at the head of a list are anything but clean. */
guint history_notable(const GPtrArray *list);
