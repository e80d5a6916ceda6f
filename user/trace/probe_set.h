/* The probes that are armed in one process, where they outlast an exec, or in every process. */
#pragma once

#include "trace/plan.h"

struct probe_set {
	bool without_return_probes;
	bool filtered;	  /* the allocators behind the filter are left alone */
	uint32_t circles; /* of the files that its process has */

	const struct programs *programs;
	int pid, thread; /* as in struct link_request */
	uint32_t owner;
	uint16_t generation;
	bool adding_heap; /* for the moment, the other sites are not wanted */
	GArray *links;
	GHashTable *armed; /* by plan */
};

struct probe_set *probe_set_create(const struct programs *programs, int pid, int thread, uint32_t owner);

/* Begins to remove the probes. links_wait_until_closed() waits for that. */
void probe_set_destroy(struct probe_set *set);

/* The same for a set that will be armed again, through the process's leader. */
void probe_set_clear(struct probe_set *set);

/* Arms the sites that the plan has gained since the last call. One that failed is not tried again. */
bool probe_set_arm(struct probe_set *set, const struct plan *plan, GError **error);

/* Arms those allocators after all. */
bool probe_set_unfilter(struct probe_set *set, GError **error);

/* Arms all of them in another file with the same identity, such as a snapshot's. */
bool probe_set_arm_twin(struct probe_set *set, const struct plan *plan, int file, GError **error);

/* That file, or -1. */
int probe_set_twin(const struct probe_set *set, const struct plan *plan);

/* When the plan's first sites were in place. */
int64_t probe_set_armed_ns(const struct probe_set *set, const struct plan *plan);

/* Whether arming it has failed, now or for an earlier image. */
bool probe_set_lacks(const struct probe_set *set, const struct plan *plan);

/* One of the plan's sites that has a breakpoint in this set, or NULL. */
const struct site *probe_set_sample(const struct probe_set *set, const struct plan *plan);

/* Arms everything again through another thread, before or after the one that it follows exits. */
bool probe_set_follow(struct probe_set *set, int thread, GError **error);
