/*
 * Finds steady growth. A site grows steadily if its delta is above zero in every round but possibly one. That is all
 * that a gate goes by. A report is lenient: the later half of the rounds will do, after a warm-up, and so will a group
 * that never misses a round, which catches a leak whose stack differs each time.
 */
#pragma once

#include "analysis/origins.h"
#include "analysis/rounds.h"

#define STEADY_ROUNDS 3 /* the fewest that can show it */

struct growing_group {
	int64_t bytes_per_round;
	guint stacks;
	bool has_steady_site;
	const struct stack *typical;
	GArray *sites;	 /* their ids */
	GArray *weights; /* struct weighed_stack */
	GArray *deltas;	 /* int64_t, for each round from the first */
};

/* Figures for a round are medians, so a table that doubles once does not move them. */
struct growth {
	guint first_round;
	int64_t bytes_per_round;
	GPtrArray *groups; /* largest first */
};

/* NULL if nothing grows steadily. */
struct growth *growth_find(const struct window *window, const struct rounds *rounds, bool lenient);
void growth_destroy(struct growth *growth);
DESTROYED_BY(growth, growth_destroy)
