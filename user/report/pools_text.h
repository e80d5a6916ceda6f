/* The text report's lines on a process's pools. */
#pragma once

#include "report/page.h"

/* One that grows by more in a round than the families above it did is shown with its groups. */
void print_pools(const struct page *page, int64_t growth_above);
