/* Errors carry one sentence, with the cause and the remedy. Their code is the exit status. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum status {
	STATUS_BROKEN = 23, /* a rule; it is LeakSanitizer's number */
	STATUS_FAILED = 125,
	STATUS_CANNOT_RUN = 126,
	STATUS_NOT_FOUND = 127,
	STATUS_SIGNALLED = 128, /* plus the signal */
};

#define HEAPDELTA_ERROR g_quark_from_static_string("heapdelta")

#define set_error(error, ...) g_set_error(error, HEAPDELTA_ERROR, STATUS_FAILED, __VA_ARGS__)

/* For `return fail(error, ...)`. */
#define fail(error, ...) (set_error(error, __VA_ARGS__), false)

/* Prints the sentence, and returns its status. */
int error_report(const GError *error);
