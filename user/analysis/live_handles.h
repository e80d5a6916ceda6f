/* The handles that were made in a span, and what had become of them by the window's end. */
#pragma once

#include "analysis/origins.h"
#include "analysis/window.h"

struct handle_site {
	const struct stack *stack;
	const char *maker;
	int64_t live;
};

struct handle_type {
	const char *name, *ender;
	int64_t created, deleted, misuses;
	GArray *sites;	 /* that have live handles, most first */
	GArray *misused; /* the same for the handles that were misused, with the number of misuses */
};

static inline int64_t live_count(const struct handle_type *type)
{
	return type->created - type->deleted;
}

static inline bool handle_type_is_threads(const struct handle_type *type)
{
	return g_str_equal(type->name, THREAD_TYPE);
}

/* Of struct handle_type, by name. A misuse counts in the span that made the handle, or else in the window's first. */
GArray *handles_measure(const struct window *window, guint from, guint to);

/* Leaves one site for each maker and origin, with the stack that had the most. */
void handle_sites_merge(struct handle_type *type, struct origins *origins);
