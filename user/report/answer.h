/*
 * What a running tracer tells a traced process about itself. The Python package is the one that asks, and
 * docs/architecture.md has the fields.
 */
#pragma once

#include <jansson.h>

#include "store/capture.h"

struct question {
	const char *topic; /* steady, leak, peak or tests */
	const char *label; /* of the markers that make the window and its rounds */
	int markers;
	json_int_t limit;
};

/* Takes over the capture, which has that process alone. */
json_t *answer_question(struct capture *capture, const struct question *question);

/* One that says why there is none. */
json_t *answer_refusal(const char *reason);
