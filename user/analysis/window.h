/* The part of one process's record that a report is about. */
#pragma once

#include "analysis/suppressions.h"
#include "analysis/tests.h"
#include "store/capture.h"

#define TOP_DEFAULT G_MININT

/* What the user chose. NULL and 0 are the defaults. */
struct selection {
	char *from, *to;
	int pid;
	unsigned families;
	GStrv own;
	char *rounds;
	int64_t warmup; /* rounds */
	GArray *suppressions;
	gboolean interpreter_frames;
	int top; /* 0 is all, and TOP_DEFAULT is the format's choice */
};

struct window {
	const struct capture *capture;
	const struct process *process;
	const struct selection *selection;
	guint from, to;		   /* markers */
	int64_t *live_bytes;	   /* at each marker up to `to`, whatever is suppressed */
	const char *rounds_source; /* where that is settled */
	/* For each interval before `to`, a list of the chosen families' changes that happened in it, or were born in
	 * it. */
	GSList **happened, **born;
	GArray *handle_changes;	       /* like those lists, without what is suppressed */
	struct suppressed *suppressed; /* for each suppression */
	struct origins *origins;
	GArray *tests; /* struct test */
};

/* One for each process that has the markers, and the rounds of the warm-up. It is an error if there is none. */
GPtrArray *windows_select(const struct capture *capture, const struct selection *selection, GError **error);
