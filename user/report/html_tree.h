/* A window's stacks as one tree of bounded size, from which the page draws the flame graph of any span. */
#pragma once

#include <jansson.h>

#include "analysis/window.h"

/* The names of frames, which the trees of all processes share. */
struct names;

struct names *names_create(void);

/* Returns them as an array. */
json_t *names_finish(struct names *names);

/*
 * { parents, names, delta, kept }, of about `budget` nodes. Node 0 is the root, and the last two hold a node, an
 * interval and bytes for each entry. Stacks with too small a share of every interval are summed in a node under their
 * nearest caller that is left, so each total is exact.
 */
json_t *tree_json(const struct window *window, struct names *names, guint budget);
