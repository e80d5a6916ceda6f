#include "report/pools_text.h"

#include "analysis/families.h"
#include "base/units.h"

#define INSTANCES_TOP 8

static bool is_active(const struct span *span)
{
	return span->peak_bytes || span->sites->len;
}

/* One alone would only repeat the pool's figures. */
static void print_instances(const struct page *page, const GArray *families, GQuark pool)
{
	g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);

	array_for_each(GQuark, family, families) {
		if (*family == pool || family_whole(*family) != pool)
			continue;

		g_autoptr(window) window = window_of_family(page->window, *family);
		g_autoptr(span) span = span_measure(window, window->from, window->to);

		if (is_active(span))
			g_ptr_array_add(lines,
					g_strdup_printf("  %s: kept %s, peak %s", family_name(*family),
							grouped(span->figures.kept_bytes), grouped(span->peak_bytes)));
	}

	guint top = report_top(page->window->selection, INSTANCES_TOP, lines->len);

	for (guint i = 0; i < top && lines->len > 1; i++)
		line(page, "%s", (char *)lines->pdata[i]);
	if (top < lines->len)
		line(page, "  and %s more (--top 0 shows all)", grouped(lines->len - top));
}

static void print_pool(const struct page *above, const GArray *families, GQuark pool, int64_t growth_above)
{
	g_autoptr(window) window = window_of_family(above->window, pool);
	g_autoptr(span) span = span_measure(window, window->from, window->to);
	g_autoptr(growth) growth = growth_find(window, above->rounds, true);
	g_autofree char *rate =
		growth ? g_strdup_printf(", %s more each round", grouped(growth->bytes_per_round)) : NULL;
	struct page page = { above->out, window, above->rounds };

	if (!is_active(span))
		return;
	line(&page, "Pool %s%s: kept %s bytes%s; peak %s (--family %s shows where).", family_name(pool),
	     pool_lost(window->process, pool) ? ", seen in part" : "", grouped(span->figures.kept_bytes), rate ?: "",
	     grouped(span->peak_bytes), family_name(pool));
	print_instances(&page, families, pool);
	if (growth && growth->bytes_per_round > growth_above)
		print_growing_groups(&page, growth);
}

void print_pools(const struct page *page, int64_t growth_above)
{
	g_autoptr(GArray) families = pools_of(page->window->process);

	array_for_each(struct pool, pool, page->window->process->pools) {
		if (page->window->families.is_default)
			print_pool(page, families, pool->family, growth_above);
		else if (families_have(&page->window->families, pool->family))
			print_instances(page, families, pool->family);
	}
}
