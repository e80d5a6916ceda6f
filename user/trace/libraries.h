/* The files whose code one image runs: finds them, arms their probes, and says when those came too late. */
#pragma once

#include "trace/tracer.h"

struct libraries {
	struct tracer *tracer;
	struct probe_set *probes;
	struct image *image;
	int64_t start_ns; /* of the counting, once that has begun */

	GArray *code;	   /* the mappings at the last look */
	GPtrArray *mapped; /* their modules */
	GHashTable *known; /* the modules that have been armed for this image */
	uint32_t unheld_loads;
	bool is_launcher; /* heapdelta's own child, before its exec */
	bool seen_alive;
	bool has_allocator, has_loader, has_libc;
	struct {
		bool is_on; /* the filter has stood in front of its allocator */
		bool has_filter, has_allocator, has_own_names, is_bypassed;
	} sampling;
};

struct libraries *libraries_create(struct tracer *tracer, struct probe_set *probes, struct image *image);
void libraries_destroy(struct libraries *libraries);

/* These record a failure as a warning, too. */

/* Arms what the parent had mapped when it forked. */
bool libraries_inherit(struct libraries *libraries, const struct libraries *parent, GError **error);

/* Arms a file that came at this time, and may be gone again. Probes go by file, so they are ready next time. */
bool libraries_add(struct libraries *libraries, struct module *module, int64_t loaded_ns, GError **error);

/* Arms what is mapped now, as one of the process's threads sees it. */
bool libraries_look(struct libraries *libraries, int thread, GError **error);

/* Whether the loader has been at work, unheld, since the last look. */
bool libraries_are_stale(const struct libraries *libraries);

/* Whether the program can bring in code that is not there yet, through dlopen or exec. */
bool libraries_may_grow(const struct libraries *libraries);
