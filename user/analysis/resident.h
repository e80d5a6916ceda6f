/* Sets a window's change in resident size beside what is known to have caused it. */
#pragma once

#include "analysis/window.h"

enum resident_part {
	RESIDENT_FILES,
	RESIDENT_HEAP,
	RESIDENT_MAPPINGS,
	RESIDENT_STACKS,
	RESIDENT_OTHER,
	RESIDENT_PARTS
};

struct resident_kind {
	const char *key, *name, *basis;
};

extern const struct resident_kind resident_kinds[RESIDENT_PARTS];

/* The parts add up to the change. */
struct resident {
	guint from, to; /* the first and last markers at which the size is known */
	int64_t change;
	int64_t parts[RESIDENT_PARTS];
	bool is_not_live; /* the change is large, and most of it is in the last part */
};

/* False if the capture lacks the heap or those sizes. */
bool resident_explain(const struct window *window, struct resident *resident);

/* Adds resident-not-live to the capture. */
void resident_warn(struct capture *capture, const GPtrArray *windows);
