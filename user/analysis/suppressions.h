/* Lines that leave stacks out of a report: LeakSanitizer's, and three more kinds. */
#pragma once

#include "analysis/origins.h"
#include "base/error.h"

enum suppression_kind { SUPPRESS_LEAK, SUPPRESS_GROUP, SUPPRESS_THREAD, SUPPRESS_TEST, SUPPRESSION_KINDS };

struct suppression {
	enum suppression_kind kind;
	char *glob, *text, *place;
};

/* What one line left out of one window. */
struct suppressed {
	bool is_used;
	int64_t kept_bytes, handles;
};

/* An empty array of struct suppression. */
GArray *suppressions_new(void);

/* Adds a file's lines. */
bool suppressions_read(GArray *suppressions, const char *path, GError **error);

/* Blocks or handles, as far as a suppression asks. */
struct suspect {
	const struct stack *stack, *whole_stack; /* the second has the interpreter's frames too */
	const char *thread, *test, *maker;	 /* or NULL */
};

/* Remembers its answers for one window's stacks. */
struct suppressor;

struct suppressor *suppressor_create(const GArray *suppressions, struct origins *origins);
void suppressor_destroy(struct suppressor *suppressor);
DESTROYED_BY(suppressor, suppressor_destroy)

/* The index of the first line that matches, or the number of lines. */
guint suppressor_match(struct suppressor *suppressor, const struct suspect *suspect);
