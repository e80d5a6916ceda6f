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
	GArray *sites; /* that have live handles, most first */
};

/* Of struct handle_type, by name. */
GArray *handles_measure(const struct window *window, guint from, guint to);

/* Leaves one site for each maker and origin, with the stack that had the most. */
void handle_sites_merge(struct handle_type *type, struct origins *origins);
