/* Decides which instructions of each file to probe, and what each probe does. A file's plan only ever grows. */
#pragma once

#include "trace/duties.h"
#include "trace/marks.h"

struct site {
	uint64_t file_offset;
	uint32_t cookie;
	bool at_return;	    /* a return probe */
	bool for_heap;	    /* it serves the allocator's functions and nothing else */
	uint32_t spared_by; /* as in struct task */
};

struct plan {
	GArray *sites;
	const char *allocator; /* its name, for people; NULL if there is none */
	bool has_allocator, has_markers, has_loader, has_exit;
	struct file_duties *duties; /* NULL where there are no packs */
	bool sees_code_freed;
	bool behind_filter;   /* its malloc is one that a preloaded library can stand in front of */
	bool has_own_names;   /* its allocator has ways in that the filter lacks */
	bool bypasses_filter; /* it takes such a way */
	char *problem;	      /* why a function that should be probed cannot be */

	struct planner *planner;
	struct module *module;
	GHashTable *probes;  /* by address */
	GHashTable *entries; /* the same probes, by their function's address */
	guint imports_followed;
	bool planning_heap;
	uint32_t planning_spared_by;
};

struct planning {
	GArray *marks;
	bool with_return_probes; /* without them, all returns are seen at exits */
	bool without_heap;
	const struct module *filter; /* or NULL */
	bool remembers_code;	     /* CPython's code objects, whose frees must then be probed */
	struct duties *duties;	     /* or NULL */
	struct naming *naming;	     /* for marks and duties */
};

/* Fills in the probes, and what `control` says of modules. */
struct planner *planner_create(struct probe *probes, struct control *control, struct planning planning);
void planner_destroy(struct planner *planner);

/*
 * The plans of the files that one process has loaded, in the same order. They are made together, because a
 * function in one file may end by jumping into another.
 */
GPtrArray *planner_plan(struct planner *planner, const GPtrArray *modules);

const struct plan *planner_plan_one(struct planner *planner, struct module *module);
