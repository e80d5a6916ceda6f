/* Finds the tests in pytest's markers. */
#pragma once

#include "model/process.h"

#define LONGEST_TEST_ID 1024

struct test {
	char *id;
	guint from, to;	 /* markers */
	guint position;	 /* among the process's tests that were seen, from 1 */
	bool is_first;	 /* so it pays for lazy start-up */
	bool is_partial; /* its beginning or its end was not seen, or lies outside */
};

/* An array of struct test, of those that overlap the span and cut to it, in their order. */
GArray *tests_find(const struct process *process, guint from, guint to);
