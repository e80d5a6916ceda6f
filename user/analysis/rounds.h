/* Chooses the markers that divide a window into rounds. */
#pragma once

#include "analysis/window.h"

#define ROUNDS_BY_LABEL "label=" /* begins a source that is the markers with one label */

struct rounds {
	const char *source; /* NULL if there is none, or more than one to choose from */
	bool is_guess;	    /* several sources make rounds, and none was chosen: too little for a gate or a warm-up */
	GPtrArray *sources; /* that have markers in the window */
	GArray *markers;    /* guint; round N lies between the Nth and the next */
};

/*
 * Takes the window's source if it has one. Otherwise tests come first, then a source that the user asked for on the
 * command line, then one that is built into the program. A test's round lasts until the next test.
 */
struct rounds *rounds_find(const struct window *window);
void rounds_destroy(struct rounds *rounds);
DESTROYED_BY(rounds, rounds_destroy)

/* "env, timer" */
char *rounds_sources_text(const struct rounds *rounds);

static inline bool rounds_are_tests(const struct rounds *rounds)
{
	return !g_strcmp0(rounds->source, TESTS_SOURCE);
}

static inline guint rounds_count(const struct rounds *rounds)
{
	return MAX(rounds->markers->len, 1) - 1;
}

static inline guint rounds_marker(const struct rounds *rounds, guint index)
{
	return g_array_index(rounds->markers, guint, index);
}
