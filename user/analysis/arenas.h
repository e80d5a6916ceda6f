/* CPython keeps small objects in arenas, which count as mappings, under whichever line happened to need a new one. */
#pragma once

#include "analysis/window.h"

/* Sets `arenas` in the changes. It goes by the interpreter's frames, so it comes before they are hidden. */
void arenas_find(struct capture *capture);

/* Adds a warning if arenas are most of what a process kept: in a test, in its rounds, or without those in all. */
void arenas_warn(struct capture *capture, const GPtrArray *windows);
