#include "analysis/series.h"

#include "analysis/span.h"

static void add_step(GHashTable *table, const void *key, guint round, int64_t bytes)
{
	GArray *steps = g_hash_table_lookup(table, key);

	if (!steps) {
		steps = array_new(sizeof(struct round_step), NULL);
		g_hash_table_insert(table, (void *)key, steps);
	}
	if (!steps->len || g_array_index(steps, struct round_step, steps->len - 1).round != round)
		g_array_append_val(steps, ((struct round_step){ round, 0 }));
	g_array_index(steps, struct round_step, steps->len - 1).bytes += bytes;
}

const struct frame *series_group_of(const struct window *window, const void *site)
{
	return origin_of(window->origins, site_stack(window, GPOINTER_TO_SIZE(site)))->frame;
}

struct series *series_collect(const struct window *window, const struct rounds *rounds)
{
	struct series *series = g_new(struct series, 1);

	series->rounds = rounds_count(rounds);
	series->sites = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	series->groups = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	for (guint round = 0; round < series->rounds; round++) {
		for (guint i = rounds_marker(rounds, round); i < rounds_marker(rounds, round + 1); i++) {
			for (const GSList *item = window->happened[i]; item; item = item->next) {
				const struct change *change = item->data;
				const void *site = GSIZE_TO_POINTER(site_id(change));

				if (rounds_are_tests(rounds) && change_is_runners(window, change))
					continue;
				add_step(series->sites, site, round, change->bytes);
				add_step(series->groups, series_group_of(window, site), round, change->bytes);
			}
		}
	}
	return series;
}

void series_destroy(struct series *series)
{
	g_hash_table_unref(series->sites);
	g_hash_table_unref(series->groups);
	g_free(series);
}

static int by_value(const void *a, const void *b)
{
	return compare(GPOINTER_TO_SIZE(a), GPOINTER_TO_SIZE(b));
}

GList *series_site_ids(const struct series *series)
{
	return g_list_sort(g_hash_table_get_keys(series->sites), by_value);
}
