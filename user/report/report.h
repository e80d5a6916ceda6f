/* A capture with the windows that the user chose, and the formats that show it. Each has a file of its own. */
#pragma once

#include <stdio.h>

#include "analysis/window.h"

/* Stands in for the callers that a stack lacks. */
#define CUT_MARK "[truncated]"

struct report {
	struct capture *capture;
	const struct selection *selection;
	GPtrArray *windows;
	GError *unselected; /* why there are none, where the selection cannot be met */
};

/*
 * These take over the capture, and give NULL for NULL. The selection must outlive the result. The second fails if that
 * cannot be met.
 */
struct report *report_create(struct capture *capture, const struct selection *selection);
struct report *report_select(struct capture *capture, const struct selection *selection, GError **error);
void report_close(struct report *report);
DESTROYED_BY(report, report_close)

/* What the suppression of this index left out, in all the windows. */
struct suppressed report_suppressed(const struct report *report, guint index);

/* The caller checks the stream for errors. */
typedef void report_format(const struct report *report, FILE *out);

report_format report_text, report_json, report_html, report_folded, report_pprof, print_suppressions;

/* How many of a list's first entries --top lets through. */
static inline guint report_top(const struct selection *selection, guint fallback, guint length)
{
	guint top = selection->top == TOP_DEFAULT ? fallback : (guint)selection->top;

	return top ? MIN(top, length) : length;
}
