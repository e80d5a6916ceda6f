/* The words for each of the BPF programs' counters. */
#pragma once

#include "model/process.h"
#include "shared.h"

/* Adds a warning for each counter that differs from `reported`, and brings that up to date. */
void warnings_from_counters(GArray *warnings, const struct image *image, __u64 reported[COUNTERS]);
