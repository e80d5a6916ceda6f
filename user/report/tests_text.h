/* The text report's part on one process's tests. */
#pragma once

#include "report/page.h"

/* The worst tests with their lines, and then the lines that keep bytes in several. */
void print_tests(const struct page *page);

/* Where no bytes were counted: the tests that leave threads or handles. */
void print_tests_leftovers(const struct page *page);
