/* The state of `watch`, as a file for node_exporter's textfile collector. */
#pragma once

#include "report/finding.h"

#define MAX_FINDINGS 10

struct metrics {
	guint processes, bursts, failed_bursts;
	guint findings;
	struct finding latest[MAX_FINDINGS]; /* newest first, and one for each name */
};

void metrics_add_finding(struct metrics *metrics, const struct finding *finding);

/* Replaces the file in one step, so that no reader sees half of it. */
bool metrics_write(const struct metrics *metrics, const char *path, GError **error);
