/* The text report's part on one process's handles and threads. */
#pragma once

#include "report/page.h"

/* A handle from start-up, or one that the program is still working with, is not accused with the rest. */
void print_all_handles(const struct page *page);

/* Those that the rounds started, and that still run. */
void print_new_threads(const struct page *page);
