/* Decides, as an image's libraries come, whether the filter sees all that their allocator hands out. */
#pragma once

#include "trace/libraries.h"

/* If it does not, probes the allocator itself from now on, with a warning. Keeps an earlier failure. */
void sampling_review(struct libraries *libraries, const GPtrArray *plans, GError **failure);
