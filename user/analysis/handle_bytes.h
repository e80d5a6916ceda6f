/* The bytes that were allocated while live handles were being made. */
#pragma once

#include "analysis/live_handles.h"

/*
 * Fills them in, for the types that handles_measure() gave for this span. They are what is kept of the blocks that
 * were allocated beneath the making call, in the intervals in which it made a handle that is still live.
 */
void handles_weigh(GArray *types, const struct window *window, guint from, guint to);
