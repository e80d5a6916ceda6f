/* All that one tracing command runs on. Its functions, and the tracees', are for one thread at a time. */
#pragma once

#include "trace/collector.h"
#include "trace/probe_set.h"
#include "trace/sweeper.h"

enum scope {
	SCOPE_TREE,    /* the processes that are joined, and their descendants */
	SCOPE_PROCESS, /* without the descendants */
	SCOPE_SYSTEM,  /* with probes that cover every process */
};

struct tracer_options {
	enum scope scope;
	struct limits limits;
	GArray *marks;
	struct packs *packs; /* NULL for the built-in ones */
	int64_t timeline_bytes;
	char *library; /* the only file to probe, or NULL */
	char *filter;  /* the file that the command preloads, or NULL */
	gboolean without_return_probes, without_heap, without_pools, without_python;
};

struct tracer {
	GArray *marks;
	struct programs *programs;
	struct modules *modules;
	struct naming *naming; /* the planner's, so that no target waits while the recorder names frames */
	struct codes *codes;
	struct packs *own_packs; /* where the options have none */
	struct duties *duties;
	struct planner *planner;
	struct recorder *recorder;
	struct collector *collector;
	struct sweeper *sweeper;
	bool uses_return_probes, without_heap;
	struct module *own_executable;
	struct module *library, *filter; /* as in the options */
	struct probe_set *everywhere;	 /* under SCOPE_SYSTEM */
};

/* Loads the BPF programs and starts threads. The marks and the packs must outlive it. */
struct tracer *tracer_create(const struct tracer_options *options, GError **error);
void tracer_destroy(struct tracer *tracer);
DESTROYED_BY(tracer, tracer_destroy)

/* Under SCOPE_SYSTEM: arms the one library, or else the loader and libc that most programs will share with us. */
bool tracer_arm_everywhere(struct tracer *tracer, GError **error);
