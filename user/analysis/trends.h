/* Growth that is worth a look although it is not, or not plainly, a steady leak. It needs exact figures. */
#pragma once

#include "analysis/rounds.h"

enum trend_kind {
	TREND_STEPS,   /* now and then, and by no less each time, as a vector that doubles */
	TREND_FILLING, /* by less and less, and still at the end, as a cache does */
	TREND_KINDS,
};

extern const char *const trend_names[TREND_KINDS];

/* A group's sites of one kind. */
struct trend {
	enum trend_kind kind;
	int64_t bytes; /* in all the rounds */
	/* Of the site that grew most. Rounds count from 1. */
	const struct stack *stack;
	int64_t site_bytes, last_bytes;
	guint growing_rounds, last_round;
};

/* An array of struct trend, largest first. */
GArray *trends_find(const struct window *window, const struct rounds *rounds);
