/* The text report's tables for --timeline. */
#pragma once

#include "report/page.h"

/* One for each chosen family. By default those are the pools that have steps, or else the heap and the mappings. */
void print_timelines(const struct page *page);
