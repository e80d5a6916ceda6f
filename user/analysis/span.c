#include "analysis/span.h"

#include <math.h>

#define Z_95 1.96

static struct figures *figures_for(GHashTable *sites, const struct window *window, const struct change *change)
{
	uint64_t id = site_id(change);
	struct span_site *site = g_hash_table_lookup(sites, GSIZE_TO_POINTER(id));

	if (!site) {
		site = g_new(struct span_site, 1);
		*site = (struct span_site){
			.id = id, .family = change->family, .arenas = change->arenas, .stack = site_stack(window, id)
		};
		g_hash_table_insert(sites, GSIZE_TO_POINTER(id), site);
	}
	return &site->figures;
}

void figures_add(struct figures *sum, const struct figures *more)
{
	sum->delta_bytes += more->delta_bytes;
	sum->delta_blocks += more->delta_blocks;
	sum->kept_bytes += more->kept_bytes;
	sum->kept_blocks += more->kept_blocks;
	sum->delta_sampled += more->delta_sampled;
	sum->kept_sampled += more->kept_sampled;
}

static int by_figures(const struct figures *a, const struct figures *b)
{
	return compare(b->kept_bytes, a->kept_bytes) ?: compare(b->delta_bytes, a->delta_bytes);
}

static int site_order(const void *a, const void *b)
{
	const struct span_site *x = *(struct span_site *const *)a, *y = *(struct span_site *const *)b;

	return by_figures(&x->figures, &y->figures) ?: compare(x->id, y->id);
}

/* The sort is stable, so ties keep the order of their first sites. */
static int group_order(const void *a, const void *b)
{
	return by_figures(&(*(struct group *const *)a)->figures, &(*(struct group *const *)b)->figures);
}

static void find_sites(struct span *span, const struct window *window, bool of_test)
{
	g_autoptr(GHashTable) sites = g_hash_table_new(NULL, NULL);
	GHashTableIter each;
	struct span_site *site;

	for (guint interval = span->from; interval < span->to; interval++) {
		for (const GSList *item = window->happened[interval]; item; item = item->next) {
			const struct change *change = item->data;
			/* Blocks that outlast the span, and older ones that die in it, are sampled independently. */
			int64_t sampled = change->birth < span->from ? -change->bytes : change->bytes;

			figures_add(figures_for(sites, window, change),
				    &(struct figures){ .delta_bytes = change->bytes,
						       .delta_blocks = change->blocks,
						       .delta_sampled = change->sampled ? sampled : 0 });
		}
		for (const GSList *item = window->born[interval]; item; item = item->next) {
			const struct change *change = item->data;

			figures_add(figures_for(sites, window, change),
				    &(struct figures){ .kept_bytes = change->bytes,
						       .kept_blocks = change->blocks,
						       .kept_sampled = change->sampled ? change->bytes : 0 });
		}
	}
	g_hash_table_iter_init(&each, sites);
	while (g_hash_table_iter_next(&each, NULL, (void **)&site)) {
		const struct figures *figures = &site->figures;
		bool counts =
			figures->delta_bytes || figures->delta_blocks || figures->kept_bytes || figures->kept_blocks;
		bool is_runners = of_test && origin_of(window->origins, site->stack)->is_runners;

		figures_add(is_runners ? &span->runner : &span->figures, figures);
		if (counts && !is_runners)
			g_ptr_array_add(span->sites, site);
		else
			g_free(site);
	}
	g_ptr_array_sort(span->sites, site_order);
}

static void find_groups(struct span *span, const struct window *window)
{
	g_autoptr(GHashTable) groups = g_hash_table_new(NULL, NULL);

	for (guint i = 0; i < span->sites->len; i++) {
		struct span_site *site = g_ptr_array_index(span->sites, i);
		const struct origin *origin = origin_of(window->origins, site->stack);
		struct group *group = g_hash_table_lookup(groups, origin->frame);

		if (!group) {
			group = g_new(struct group, 1);
			*group = (struct group){ .frame = origin->frame, .sites = g_ptr_array_new() };
			g_hash_table_insert(groups, (void *)origin->frame, group);
			g_ptr_array_add(span->groups, group);
		}
		figures_add(&group->figures, &site->figures);
		g_ptr_array_add(group->sites, site);
	}
	g_ptr_array_sort(span->groups, group_order);
	for (guint i = span->groups->len; i-- > 0;) {
		const struct group *group = g_ptr_array_index(span->groups, i);

		if (!group->figures.delta_bytes && !group->figures.kept_bytes)
			g_ptr_array_remove_index(span->groups, i);
	}
}

static void group_destroy(void *group)
{
	g_ptr_array_unref(((struct group *)group)->sites);
	g_free(group);
}

static struct span *measure(const struct window *window, guint from, guint to, bool of_test)
{
	struct span *span = g_new0(struct span, 1);

	span->from = from;
	span->to = to;
	span->sites = g_ptr_array_new_with_free_func(g_free);
	span->groups = g_ptr_array_new_with_free_func(group_destroy);
	find_sites(span, window, of_test);
	find_groups(span, window);
	for (guint i = from; i < to && window->peaks; i++)
		span->peak_bytes = MAX(span->peak_bytes, window->peaks[i].bytes - window->live_bytes[from]);
	return span;
}

struct span *span_measure(const struct window *window, guint from, guint to)
{
	return measure(window, from, to, false);
}

struct span *span_measure_test(const struct window *window, const struct test *test)
{
	return measure(window, test->from, test->to, true);
}

const struct stack *group_typical_stack(const struct window *window, const struct group *group, bool by_kept)
{
	g_autoptr(GArray) weights = array_new(sizeof(struct weighed_stack), NULL);

	for (guint i = 0; i < group->sites->len; i++) {
		const struct span_site *site = g_ptr_array_index(group->sites, i);
		int64_t bytes = by_kept ? site->figures.kept_bytes : site->figures.delta_bytes;

		g_array_append_val(weights, ((struct weighed_stack){ site->stack, site->arenas ? 0 : bytes }));
	}
	return origins_typical(window->origins, weights);
}

void span_destroy(struct span *span)
{
	g_ptr_array_unref(span->sites);
	g_ptr_array_unref(span->groups);
	g_free(span);
}

/* The number of points is Poisson. This is the longer arm of its score interval, which holds for few points too. */
int64_t span_error(const struct window *window, int64_t sampled_bytes)
{
	double rate = (double)window->capture->method.sample_bytes;

	if (!window->process->is_sampled || rate <= 0 || !families_have(&window->families, FAMILY_HEAP))
		return 0;
	return llround(rate * Z_95 * (Z_95 / 2 + sqrt(fabs((double)sampled_bytes) / rate + Z_95 * Z_95 / 4)));
}

int64_t least_kept(const struct window *window, int64_t bytes, int64_t sampled_bytes)
{
	return bytes - MIN(span_error(window, sampled_bytes), sampled_bytes);
}

int64_t part_error(const struct window *window, const struct figures *figures, int64_t sampled_bytes)
{
	return figures->delta_sampled || figures->kept_sampled ? span_error(window, sampled_bytes) : 0;
}
