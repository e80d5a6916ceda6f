/*
 * Takes the blocks and awaited calls of ended images out of the kernel's tables. That means reading the tables whole,
 * so a thread of its own does it now and then, for many images at once.
 */
#pragma once

#include "trace/programs.h"

struct sweeper;

struct sweeper *sweeper_create(struct programs *programs);
void sweeper_destroy(struct sweeper *sweeper);

/* For an image that has just ended. Sweeps before it returns if the table may otherwise run out of room. */
void sweeper_add(struct sweeper *sweeper, const struct image *image);
