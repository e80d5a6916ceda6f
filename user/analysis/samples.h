/* A window as a flat profile: each site's figures, apart for each test. They add up to the window's. */
#pragma once

#include "analysis/span.h"

struct sample {
	struct span_site site;
	const struct test *test; /* NULL outside the tests, and for what pytest itself allocated */
};

/* An array of struct sample. */
GArray *samples_collect(const struct window *window);
