#include "analysis/timeline.h"

#include "base/sums.h"

static bool has_family(const struct step *step, GQuark family)
{
	return step->family == family || step->part == family;
}

bool step_is_of(const struct window *window, const struct step *step, GQuark family)
{
	return step->interval >= window->from && step->interval < window->to && has_family(step, family);
}

static guint step_hash(const void *step)
{
	return g_direct_hash(((const struct step *)step)->op) ?: ((const struct step *)step)->stack;
}

static gboolean are_alike(const void *first, const void *second)
{
	const struct step *a = first, *b = second;

	return a->op == b->op && a->part == b->part && (a->op || a->stack == b->stack);
}

static int most_first(const void *first, const void *second)
{
	const struct live_blocks *a = first, *b = second;

	return compare(b->bytes, a->bytes) ?: compare(a->step, b->step);
}

/* Blocks from before the window count too. */
static GArray *live_after(const struct process *process, GQuark family, const struct step *last)
{
	g_autoptr(GHashTable) sums = g_hash_table_new(step_hash, are_alike);
	GArray *live = array_new(sizeof(struct live_blocks), NULL);
	GHashTableIter each;
	void *step, *sum;

	for (const struct step *next = (struct step *)process->timeline->data; next <= last; next++)
		if (has_family(next, family))
			sum_add(sums, next, next->bytes);
	g_hash_table_iter_init(&each, sums);
	while (g_hash_table_iter_next(&each, &step, &sum))
		if ((gssize)GPOINTER_TO_SIZE(sum) > 0)
			g_array_append_val(live, ((struct live_blocks){ step, (int64_t)GPOINTER_TO_SIZE(sum) }));
	g_array_sort(live, most_first);
	return live;
}

struct timeline_view *timeline_view_create(const struct window *window, GQuark family)
{
	g_autoptr(GPtrArray) steps = g_ptr_array_new();
	guint peak = 0;

	array_for_each(struct step, step, window->process->timeline) {
		if (!step_is_of(window, step, family))
			continue;
		if (steps->len && step_live(step, family) > step_live(steps->pdata[peak], family))
			peak = steps->len;
		g_ptr_array_add(steps, step);
	}
	if (!steps->len)
		return NULL;

	struct timeline_view view = { g_ptr_array_ref(steps), peak,
				      live_after(window->process, family, steps->pdata[peak]) };

	return g_memdup2(&view, sizeof(view));
}

void timeline_view_destroy(struct timeline_view *view)
{
	g_ptr_array_unref(view->steps);
	g_array_unref(view->at_peak);
	g_free(view);
}
