/* Puts processes in the order in which someone who hunts a leak would read them. */
#pragma once

#include "analysis/growth.h"
#include "analysis/span.h"

struct standing {
	const struct window *window;
	struct rounds *rounds;
	struct growth *growth; /* NULL if there is no steady growth */
	struct span *whole;
};

/* An array of struct standing, in the order of the windows. */
GArray *standings_measure(const GPtrArray *windows);

/* By steady growth, then by kept. In a tree, a process with enough rounds or handles also comes before one without. */
void standings_rank(GArray *standings);
