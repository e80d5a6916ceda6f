/* Chooses processes by name and cgroup, for `system` and `watch`. */
#pragma once

#include "base/cleanup.h"
#include "base/error.h"
#include "shared.h"

struct selector {
	struct name_filter names;
	char *cgroup_path; /* its directory, or NULL for any */
	int cgroup;
};

/* Either may be NULL. The cgroup is a directory, or a path as /proc/PID/cgroup shows it. */
struct selector *selector_create(char **globs, const char *cgroup, GError **error);
void selector_destroy(struct selector *selector);
DESTROYED_BY(selector, selector_destroy)

/* The ids, as int, of the processes in its cgroup or under it, but for the caller. */
GArray *selector_candidates(const struct selector *selector);

/* Whether the name of one of those matches. */
bool selector_wants(const struct selector *selector, int pid);
