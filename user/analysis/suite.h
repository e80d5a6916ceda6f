/* One process's tests, measured and ranked. */
#pragma once

#include "analysis/span.h"

struct test_result {
	const struct test *test;
	struct span *span;
};

/* A line under which several tests keep bytes. */
struct common_group {
	struct figures figures;
	guint tests;
	GArray *stacks; /* struct weighed_stack: one for each test */
};

struct suite {
	GArray *results; /* by falling kept, with the first test last: it says little about leaks */
	GArray *common;	 /* by falling kept, and without the first test */
	struct figures runner;
};

struct suite *suite_measure(const struct window *window);
void suite_destroy(struct suite *suite);
DESTROYED_BY(suite, suite_destroy)
