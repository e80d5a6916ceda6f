/* The rules and the baseline, from the command line and from a file of rules. */
#pragma once

#include "analysis/verdict.h"
#include "cli/options.h"
#include "report/report.h"

typedef struct gate {
	char *values[RULES];
	gboolean flags[RULES];
	char *rules_path, *baseline_path;

	struct rules *rules;
	struct baseline *baseline; /* or NULL */
} gate;

void gate_clear(struct gate *gate);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(gate, gate_clear)

void gate_add_options(struct gate *gate, GOptionContext *context);

/* After parsing. It finishes the view too, since a file of rules adds to that. */
bool gate_finish_options(struct gate *gate, struct view_options *view, GError **error);

struct verdict *gate_judge(const struct gate *gate, const struct report *report);
