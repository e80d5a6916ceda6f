#include "analysis/growth.h"

#include "analysis/series.h"
#include "analysis/span.h"

/* The latest rounds in which something grew. */
struct streak {
	guint first, growing;
	int64_t bytes;
};

/* Goes back from the last round until too many have been missed. Empty unless that makes the growth steady. */
static struct streak steady_streak(const GArray *steps, guint rounds, guint may_miss, bool lenient)
{
	struct streak streak = { 0 };
	int64_t bytes = 0;

	for (guint i = steps->len; i-- > 0;) {
		const struct round_step *step = &g_array_index(steps, struct round_step, i);
		guint growing = streak.growing + (step->bytes > 0);

		if (rounds - step->round - growing > may_miss)
			break;
		bytes += step->bytes;
		if (step->bytes > 0)
			streak = (struct streak){ step->round, growing, bytes };
	}

	bool throughout = streak.growing + may_miss >= rounds;
	bool after_warm_up = lenient && streak.growing >= STEADY_ROUNDS && streak.growing * 2 >= rounds;

	return streak.bytes > 0 && (throughout || after_warm_up) ? streak : (struct streak){ 0 };
}

/* Returns the keys of the steady series, and keeps the largest streak. */
static GHashTable *find_steady(GHashTable *table, guint rounds, guint may_miss, bool lenient, struct streak *largest)
{
	GHashTable *steady = g_hash_table_new(NULL, NULL);
	GHashTableIter each;
	void *key, *steps;

	g_hash_table_iter_init(&each, table);
	while (g_hash_table_iter_next(&each, &key, &steps)) {
		struct streak streak = steady_streak(steps, rounds, may_miss, lenient);

		if (streak.growing)
			g_hash_table_add(steady, key);
		if (streak.bytes > largest->bytes || (streak.bytes == largest->bytes && streak.first < largest->first))
			*largest = streak;
	}
	return steady;
}

/* Removes the sites that are not steady, and returns the first round of the largest streak. */
static guint keep_steady(const struct window *window, struct series *series, bool lenient)
{
	struct streak largest = { 0 };
	g_autoptr(GHashTable) steady_groups = find_steady(series->groups, series->rounds, 0, lenient, &largest);
	g_autoptr(GHashTable) steady_sites = find_steady(series->sites, series->rounds, 1, lenient, &largest);
	GHashTableIter each;
	void *site;

	g_hash_table_iter_init(&each, series->sites);
	while (g_hash_table_iter_next(&each, &site, NULL))
		if (!g_hash_table_contains(steady_sites, site) &&
		    !(lenient && g_hash_table_contains(steady_groups, series_group_of(window, site))))
			g_hash_table_iter_remove(&each);
	return largest.first;
}

static int by_value(const void *a, const void *b)
{
	return compare(*(const int64_t *)a, *(const int64_t *)b);
}

static int64_t median(GArray *values)
{
	g_autoptr(GArray) sorted = g_array_copy(values);

	g_array_sort(sorted, by_value);
	return g_array_index(sorted, int64_t, sorted->len / 2);
}

static GArray *zeros(guint count)
{
	return g_array_set_size(array_new(sizeof(int64_t), NULL), count);
}

static void group_destroy(void *group)
{
	g_array_unref(((struct growing_group *)group)->deltas);
	g_array_unref(((struct growing_group *)group)->weights);
	g_array_unref(((struct growing_group *)group)->sites);
	g_free(group);
}

static int largest_first(const void *a, const void *b)
{
	const struct growing_group *x = *(struct growing_group *const *)a, *y = *(struct growing_group *const *)b;

	return compare(y->bytes_per_round, x->bytes_per_round);
}

static void add_site(struct growing_group *group, const struct stack *stack, const GArray *steps, guint first_round,
		     GArray *totals)
{
	int64_t bytes = 0;
	guint growing = 0;

	array_for_each(struct round_step, step, steps) {
		if (step->round < first_round)
			continue;
		g_array_index(group->deltas, int64_t, step->round - first_round) += step->bytes;
		g_array_index(totals, int64_t, step->round - first_round) += step->bytes;
		bytes += step->bytes;
		growing += step->bytes > 0;
	}
	group->stacks += bytes > 0;
	/* A warm-up, or a table that doubles once, is not typical of a group that has steadier sites. */
	if (growing * 2 > totals->len && !group->has_steady_site) {
		group->has_steady_site = true;
		g_array_set_size(group->weights, 0);
	}
	if (growing * 2 > totals->len || !group->has_steady_site)
		g_array_append_val(group->weights, ((struct weighed_stack){ stack, bytes }));
}

static void sum_by_group(struct growth *growth, const struct window *window, const struct series *series)
{
	g_autoptr(GHashTable) groups = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) totals = zeros(series->rounds - growth->first_round);
	g_autoptr(GList) in_order = series_site_ids(series);

	for (const GList *item = in_order; item; item = item->next) {
		const void *site = item->data;
		struct growing_group *group = g_hash_table_lookup(groups, series_group_of(window, site));

		if (!group) {
			group = g_new0(struct growing_group, 1);
			group->sites = array_new(sizeof(uint64_t), NULL);
			group->weights = array_new(sizeof(struct weighed_stack), NULL);
			group->deltas = zeros(totals->len);
			g_hash_table_insert(groups, (void *)series_group_of(window, site), group);
			g_ptr_array_add(growth->groups, group);
		}
		g_array_append_val(group->sites, ((uint64_t){ GPOINTER_TO_SIZE(site) }));
		add_site(group, site_stack(window, GPOINTER_TO_SIZE(site)), g_hash_table_lookup(series->sites, site),
			 growth->first_round, totals);
	}
	for (guint i = 0; i < growth->groups->len; i++) {
		struct growing_group *group = g_ptr_array_index(growth->groups, i);

		group->bytes_per_round = median(group->deltas);
		group->typical = origins_typical(window->origins, group->weights);
	}
	g_ptr_array_sort(growth->groups, largest_first);
	growth->bytes_per_round = median(totals);
}

struct growth *growth_find(const struct window *window, const struct rounds *rounds, bool lenient)
{
	if (rounds_count(rounds) < STEADY_ROUNDS)
		return NULL;

	g_autoptr(series) series = series_collect(window, rounds);
	guint first_round = keep_steady(window, series, lenient);

	if (!g_hash_table_size(series->sites))
		return NULL;

	struct growth *growth = g_new0(struct growth, 1);

	growth->first_round = lenient ? first_round : 0;
	growth->groups = g_ptr_array_new_with_free_func(group_destroy);
	sum_by_group(growth, window, series);
	return growth;
}

void growth_destroy(struct growth *growth)
{
	g_ptr_array_unref(growth->groups);
	g_free(growth);
}
