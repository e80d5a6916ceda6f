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
	struct families families;
	GStrv own;
	char *rounds;
	int64_t warmup; /* rounds */
	GArray *suppressions;
	gboolean interpreter_frames;
	int top; /* 0 is all, and TOP_DEFAULT is the format's choice */
};

struct window_peak {
	int64_t bytes;
	uint64_t stack; /* or 0 */
};

struct window {
	const struct capture *capture;
	const struct process *process;
	const struct selection *selection;
	guint from, to; /* markers */
	struct families families;
	struct window_peak *peaks; /* in each interval before `to`; NULL where those families have none */
	int64_t *live_bytes;	   /* at each marker up to `to`, whatever is suppressed */
	const char *rounds_source; /* where that is settled */
	/* For each interval before `to`, a list of the chosen families' changes that happened in it, or were born in
	 * it. */
	GSList **happened, **born;
	GArray *handle_changes;	       /* like those lists, without what is suppressed; by birth */
	guint *first_handle_change;    /* for each birth up to `to` */
	struct suppressed *suppressed; /* for each suppression */
	struct origins *origins;
	GArray *tests; /* struct test */
};

/* One for each process that has the markers, and the rounds of the warm-up. It is an error if there is none. */
GPtrArray *windows_select(const struct capture *capture, const struct selection *selection, GError **error);

/* The same part of the record, for another family. */
struct window *window_of_family(const struct window *window, GQuark family);
void window_destroy(struct window *window);
DESTROYED_BY(window, window_destroy)

/* Whether its families were counted at all. */
static inline bool window_has_bytes(const struct window *window)
{
	return method_counts(&window->capture->method, &window->families);
}

/* Loops over the changes of the handles that were made from one marker to another. */
#define for_each_handle_change(change, window, from, to)                             \
	for (const struct handle_change *change = handle_changes_from(window, from); \
	     change < handle_changes_from(window, to); change++)

static inline const struct handle_change *handle_changes_from(const struct window *window, guint birth)
{
	return &g_array_index(window->handle_changes, struct handle_change, window->first_handle_change[birth]);
}
