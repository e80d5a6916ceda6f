#include "analysis/trends.h"

#include "analysis/series.h"
#include "analysis/span.h"

#define FEWEST_ROUNDS 6
#define FEWEST_STEPS 3

const char *const trend_names[TREND_KINDS] = { "steps", "filling" };

struct shape {
	struct trend trend;
	guint longest_gap;
	int64_t previous_bytes; /* of the step before the last */
	int64_t thirds[3];	/* of the rounds, counted back from the last */
	bool shrinks;
};

static struct shape shape_of(const GArray *steps, guint rounds)
{
	struct shape shape = { 0 };
	struct trend *trend = &shape.trend;

	array_for_each(struct round_step, step, steps) {
		guint third = (rounds - 1 - step->round) / (rounds / 3);

		shape.shrinks |= step->bytes < 0;
		if (step->bytes <= 0)
			continue;
		if (trend->growing_rounds++)
			shape.longest_gap = MAX(shape.longest_gap, step->round + 1 - trend->last_round);
		if (third < G_N_ELEMENTS(shape.thirds))
			shape.thirds[third] += step->bytes;
		shape.previous_bytes = trend->last_bytes;
		trend->last_bytes = step->bytes;
		trend->last_round = step->round + 1;
		trend->bytes = trend->site_bytes += step->bytes;
	}
	return shape;
}

static bool slows(int64_t earlier, int64_t later)
{
	return later > 0 && later <= earlier - earlier / 5;
}

/* TREND_KINDS for neither. */
static enum trend_kind kind_of(const struct shape *shape, guint rounds)
{
	const struct trend *trend = &shape->trend;

	if (shape->shrinks || trend->growing_rounds < FEWEST_STEPS)
		return TREND_KINDS;
	if (slows(shape->thirds[2], shape->thirds[1]) && slows(shape->thirds[1], shape->thirds[0]))
		return TREND_FILLING;

	/* Doubling also doubles the wait, so a longer rest than that means that it has stopped. */
	bool goes_on = rounds - trend->last_round < 2 * shape->longest_gap;
	bool is_seldom = shape->longest_gap > 1 && trend->growing_rounds <= rounds / 2 + 1;

	return goes_on && is_seldom && trend->last_bytes >= shape->previous_bytes ? TREND_STEPS : TREND_KINDS;
}

static void add_site(GArray *trends, struct origins *origins, struct trend site)
{
	array_for_each(struct trend, trend, trends) {
		if (trend->kind != site.kind ||
		    origin_of(origins, trend->stack)->frame != origin_of(origins, site.stack)->frame)
			continue;

		int64_t bytes = trend->bytes + site.bytes;

		if (site.site_bytes > trend->site_bytes)
			*trend = site;
		trend->bytes = bytes;
		return;
	}
	g_array_append_val(trends, site);
}

static int largest_first(const void *a, const void *b)
{
	return compare(((const struct trend *)b)->bytes, ((const struct trend *)a)->bytes);
}

GArray *trends_find(const struct window *window, const struct rounds *rounds)
{
	GArray *trends = array_new(sizeof(struct trend), NULL);

	if (rounds_count(rounds) < FEWEST_ROUNDS || window->process->is_sampled)
		return trends;

	g_autoptr(series) series = series_collect(window, rounds);
	g_autoptr(GList) sites = series_site_ids(series);

	for (const GList *site = sites; site; site = site->next) {
		struct shape shape = shape_of(g_hash_table_lookup(series->sites, site->data), series->rounds);

		shape.trend.kind = kind_of(&shape, series->rounds);
		shape.trend.stack = site_stack(window, GPOINTER_TO_SIZE(site->data));
		if (shape.trend.kind != TREND_KINDS)
			add_site(trends, window->origins, shape.trend);
	}
	g_array_sort(trends, largest_first);
	return trends;
}
