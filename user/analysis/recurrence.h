/* What leaks again and again: tests and lines, across captures from any runs, shards and machines. */
#pragma once

#include "analysis/digest.h"

enum habit {
	HABIT_CLEAN,
	HABIT_FIRST, /* it keeps bytes only as the first test of its process */
	HABIT_ALWAYS,
	HABIT_BEGAN, /* in every run from one on */
	HABIT_FIXED, /* in none from one on */
	HABIT_SOMETIMES,
	HABITS,
};

extern const char *const habit_names[HABITS];

struct sighting {
	guint run; /* the index of its digest */
	int64_t kept_bytes, leaked_bytes;
	bool is_first;
};

/* A test, or the lines of one function. */
struct recurrence {
	const char *name;
	const struct frame *frame; /* of a test, where it leaked most, or NULL */
	GArray *sightings;	   /* one for each run that could have shown it */
	guint leaking_runs;
	int64_t mean_bytes; /* leaked, over those runs */
	enum habit habit;
	int began; /* the first run in which it leaked after one in which it did not, or -1 */
};

/* Both lists are worst first, and point into the digests. */
struct recurrences {
	const GPtrArray *digests;
	GPtrArray *tests, *sites;
};

struct recurrences *recurrences_find(const GPtrArray *digests, int64_t least_leak);
void recurrences_destroy(struct recurrences *recurrences);
DESTROYED_BY(recurrences, recurrences_destroy)
