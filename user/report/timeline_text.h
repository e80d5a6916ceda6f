/* The text report's tables for --timeline. */
#pragma once

#include "report/page.h"

/* One for each chosen family. By default those are the pools that have steps, or else the heap and the mappings. */
void print_timelines(const struct page *page);

/* The op or else the user's line, with the instance unless that is the family being shown. */
char *step_name(const struct window *window, const struct step *step, GQuark family);
