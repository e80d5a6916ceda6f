/* The probes that are armed in one process. They outlast an exec. */
#pragma once

#include "trace/plan.h"

struct probe_set {
	uint32_t id; /* in each cookie */
	bool without_return_probes;

	const struct programs *programs;
	int pid;
	GArray *links;
	GHashTable *armed; /* how many of each plan's sites */
};

struct probe_set *probe_set_create(const struct programs *programs, int pid, bool without_return_probes);

/* Begins to remove the probes. links_wait_until_closed() waits for that. */
void probe_set_destroy(struct probe_set *set);

bool probe_set_has(const struct probe_set *set, const struct plan *plan);

/* Arms the sites that the plan has gained since the last call. One that failed is not tried again. */
bool probe_set_arm(struct probe_set *set, const struct plan *plan, GError **error);
