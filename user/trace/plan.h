/* Decides which instructions of each file to probe, and what each probe does. A file's plan only ever grows. */
#pragma once

#include "trace/marks.h"

struct site {
	uint64_t file_offset;
	uint32_t cookie;
	bool at_return; /* a return probe */
};

struct plan {
	GArray *sites;
	bool has_allocator, has_markers, has_handles;
	char *problem; /* why a function that should be probed cannot be */

	struct planner *planner;
	struct module *module;
	GHashTable *probes;  /* by address */
	GHashTable *entries; /* the same probes, by their function's address */
	guint imports_followed;
};

struct planner *planner_create(struct probe *shared_probes, GArray *marks);
void planner_destroy(struct planner *planner);

/*
 * The plans of the files that one process has loaded, in the same order. They are made together, because a
 * function in one file may end by jumping into another.
 */
GPtrArray *planner_plan(struct planner *planner, const GPtrArray *modules);
