/* All that one tracing command runs on. Its functions, and the tracees', are for the main thread. */
#pragma once

#include "trace/collector.h"
#include "trace/plan.h"

struct tracer {
	GArray *marks;
	struct programs *programs;
	struct modules *modules;
	struct planner *planner;
	struct recorder *recorder;
	struct collector *collector;
};

/* Loads the BPF programs and starts threads. The marks must outlive it. */
struct tracer *tracer_create(const struct limits *limits, GArray *marks, GError **error);
void tracer_destroy(struct tracer *tracer);
DESTROYED_BY(tracer, tracer_destroy)
