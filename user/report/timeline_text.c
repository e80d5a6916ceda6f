#include "report/timeline_text.h"

#include "analysis/timeline.h"
#include "base/units.h"
#include "report/frame_text.h"

#define STEPS_TOP 20
#define BLOCKS_TOP 10

char *step_name(const struct window *window, const struct step *step, GQuark family)
{
	const struct origin *origin = origin_of(window->origins, capture_stack(window->capture, step->stack));
	g_autofree char *name = step->op ? g_strdup(step->op) : frame_text(origin->frame);

	return step->part && step->part != family ? g_strdup_printf("%s [%s]", name, family_instance(step->part)) :
						    g_steal_pointer(&name);
}

static void print_steps(const struct page *page, const struct timeline_view *view, GQuark family)
{
	guint all = view->steps->len, top = report_top(page->window->selection, STEPS_TOP, all);
	guint first = timeline_view_first(view, top);

	line(page, "Timeline of %s, for blocks of %s bytes or more%s:", family_name(family),
	     grouped(page->window->capture->method.timeline_bytes),
	     top < all ? ", around its peak (--top 0 shows all)" : "");
	line(page, "%14s  %14s  %14s  %s", "time in ms", "bytes", "live bytes", "allocated by");
	for (guint i = first; i < first + top; i++) {
		const struct step *step = g_ptr_array_index(view->steps, i);
		g_autofree char *name = step_name(page->window, step, family);
		g_autofree char *bytes = g_strconcat(step->bytes > 0 ? "+" : "", grouped(step->bytes), NULL);

		line(page, "%14.3f  %14s  %14s  %s%s", (double)step->time_ns / NS_PER_MS, bytes,
		     grouped(step_live(step, family)), name, i == view->peak ? "  <- peak" : "");
	}
}

static void print_peak(const struct page *page, const struct timeline_view *view, GQuark family)
{
	int64_t rest = step_live(g_ptr_array_index(view->steps, view->peak), family);

	line(page, "Live at the timeline's peak of %s bytes:", grouped(rest));
	for (guint i = 0; i < report_top(page->window->selection, BLOCKS_TOP, view->at_peak->len); i++) {
		const struct live_blocks *blocks = &g_array_index(view->at_peak, struct live_blocks, i);
		g_autofree char *name = step_name(page->window, blocks->step, family);

		line(page, "%14s  %s", grouped(blocks->bytes), name);
		rest -= blocks->bytes;
	}
	if (rest > 0)
		line(page, "%14s  in other blocks", grouped(rest));
}

static bool print_timeline(const struct page *page, GQuark family)
{
	g_autoptr(timeline_view) view = timeline_view_create(page->window, family);

	if (!view)
		return false;
	blank_line(page);
	print_steps(page, view, family);
	print_peak(page, view, family);
	return true;
}

void print_timelines(const struct page *page)
{
	const struct families *families = &page->window->families;
	int64_t least = page->window->capture->method.timeline_bytes;
	bool of_pools = false, any = false;

	array_for_each(struct pool, pool, page->window->process->pools)
		of_pools |= families->is_default && print_timeline(page, pool->family);
	for (guint i = 0; i < families->count && !of_pools; i++)
		any |= print_timeline(page, families->names[i]);
	if (least && !any && !of_pools)
		line(page, "The timeline is empty: no block had %s bytes or more.", grouped(least));
}
