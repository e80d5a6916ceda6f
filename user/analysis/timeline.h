/* The large blocks that came and went in a window, and those that were live at the highest point. */
#pragma once

#include "analysis/window.h"

/* Whether the step is in the window and of this family, or of this instance. */
bool step_is_of(const struct window *window, const struct step *step, GQuark family);

/* In that family or instance, just after the step. */
static inline int64_t step_live(const struct step *step, GQuark family)
{
	return family == step->part ? step->part_live : step->live;
}

/* The blocks of one op, or else of one stack, in one instance. */
struct live_blocks {
	const struct step *step;
	int64_t bytes;
};

struct timeline_view {
	GPtrArray *steps;
	guint peak;	 /* the first of them after which the most was live */
	GArray *at_peak; /* struct live_blocks, most bytes first */
};

/* NULL if the family has no step in the window. */
struct timeline_view *timeline_view_create(const struct window *window, GQuark family);
void timeline_view_destroy(struct timeline_view *view);
DESTROYED_BY(timeline_view, timeline_view_destroy)

/* Where this many of its steps begin, to have the peak in their middle. */
static inline guint timeline_view_first(const struct timeline_view *view, guint count)
{
	return MIN(view->peak - MIN(view->peak, count / 2), view->steps->len - count);
}
