/* The handles that were made in a span, and what had become of them by the window's end. */
#pragma once

#include "analysis/origins.h"
#include "analysis/window.h"

struct handle_site {
	const struct stack *stack;
	const char *maker;
	int64_t live;
	int64_t bytes, sampled; /* from handles_weigh(); the second is the part that is estimated */
};

/* The last two stacks are NULL where they are not known. */
struct misuse {
	const char *function, *maker;
	bool is_second_end;
	const struct stack *made, *ended, *used;
	int64_t count;
};

struct handle_type {
	const char *name, *ender, *closer, *holder;
	struct handle_counts counts;
	GArray *sites;	 /* that have live handles, most first */
	GArray *misuses; /* most first */
};

static inline int64_t live_count(const struct handle_type *type)
{
	return type->counts.made - type->counts.ended;
}

static inline bool handle_type_is_threads(const struct handle_type *type)
{
	return g_str_equal(type->name, THREAD_TYPE);
}

/* Of struct handle_type, by name. A misuse counts in the span that made the handle, or else in the window's first. */
GArray *handles_measure(const struct window *window, guint from, guint to);

/* Of one type, for each marker from the window's first: the counts so far of those that were made in the window. */
struct handle_counts *handles_at_markers(const struct window *window, const char *type);

/* Leaves one site for each maker and origin, with the stack that had the most. */
void handle_sites_merge(struct handle_type *type, struct origins *origins);
