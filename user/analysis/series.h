/* The delta of each site and group, round by round. Where the rounds are tests, the runner's sites are left out. */
#pragma once

#include "analysis/rounds.h"

/* A round in which nothing changed has none. */
struct round_step {
	guint round;
	int64_t bytes;
};

/* Each value is an array of struct round_step. */
struct series {
	guint rounds;
	GHashTable *sites;  /* by id */
	GHashTable *groups; /* by frame */
};

struct series *series_collect(const struct window *window, const struct rounds *rounds);
void series_destroy(struct series *series);
DESTROYED_BY(series, series_destroy)

/* The sites' ids, rising, so that ties always break the same way. */
GList *series_site_ids(const struct series *series);

const struct frame *series_group_of(const struct window *window, const void *site);
