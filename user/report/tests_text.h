/* The text report's part on one process's tests. */
#pragma once

#include "report/page.h"

/* The worst tests with their lines, and then the lines that keep bytes in several. */
void print_tests(const struct page *page);
