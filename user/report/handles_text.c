#include "report/handles_text.h"

#include "analysis/live_handles.h"
#include "base/units.h"
#include "report/frame_text.h"

static GArray *without_threads(const struct window *window, guint from, guint to)
{
	GArray *types = handles_measure(window, from, to);

	for (guint i = types->len; i-- > 0;)
		if (handle_type_is_threads(&g_array_index(types, struct handle_type, i)))
			g_array_remove_index(types, i);
	return types;
}

static void print_handle_sites(const struct page *page, struct handle_type *type)
{
	handle_sites_merge(type, page->window->origins);
	for (guint i = 0; i < shown(page, type->sites->len); i++) {
		const struct handle_site *site = &g_array_index(type->sites, struct handle_site, i);
		g_autofree char *where = frame_text(origin_of(page->window->origins, site->stack)->frame);

		line(page, "%14s  %s called by %s", grouped(site->live), site->maker, where);
	}
}

/* Prints the live handles that were made in a span, as "3 TF_Graphs`when` `state` TF_DeleteGraph". */
static bool print_handles(const struct page *page, guint from, guint to, const char *state, const char *when)
{
	g_autoptr(GArray) types = without_threads(page->window, from, to);
	bool any = false;

	array_for_each(struct handle_type, type, types) {
		if (type->misuses)
			line(page, "%s was called %s time%s on a %s that was already deleted.", type->ender,
			     grouped(type->misuses), plural(type->misuses), type->name);
		if (!live_count(type))
			continue;
		line(page, "%s %s%s%s %s %s:", grouped(live_count(type)), type->name, plural(live_count(type)), when,
		     state, type->ender);
		print_handle_sites(page, type);
		any = true;
	}
	return any;
}

static bool has_live_handles(const struct page *page, guint from, guint to)
{
	g_autoptr(GArray) types = without_threads(page->window, from, to);

	array_for_each(struct handle_type, type, types)
		if (live_count(type))
			return true;
	return false;
}

void print_all_handles(const struct page *page)
{
	const struct window *window = page->window;
	const struct process *process = window->process;
	guint rounds = rounds_count(page->rounds);
	guint first = rounds ? rounds_marker(page->rounds, 0) : window->from, last = window->to;
	g_autoptr(GArray) all = without_threads(window, window->from, window->to);

	if (!all->len)
		return;
	if (process->outlived_tracing || window->to < process->markers->len - 1 || !window->capture->complete) {
		guint settled = rounds ? rounds_marker(page->rounds, rounds - 1) : first;

		last = has_live_handles(page, first, settled) ? rounds_marker(page->rounds, rounds) : settled;
	}
	blank_line(page);
	if (!print_handles(page, first, last, "never reached", "") && first < last)
		line(page, "No handle%s was left behind.", rounds ? " from these rounds" : "");
	print_handles(page, window->from, first, "had not yet reached", " from start-up");
	print_handles(page, last, window->to, "had not yet reached", ", perhaps still in use,");
}

void print_new_threads(const struct page *page)
{
	guint rounds = rounds_count(page->rounds);

	if (!rounds || rounds_are_tests(page->rounds))
		return;

	g_autoptr(GArray) types =
		handles_measure(page->window, rounds_marker(page->rounds, 0), rounds_marker(page->rounds, rounds));

	array_for_each(struct handle_type, type, types) {
		if (!handle_type_is_threads(type) || !live_count(type))
			continue;
		blank_line(page);
		line(page, "%s thread%s from these rounds still ran at the end:", grouped(live_count(type)),
		     plural(live_count(type)));
		print_handle_sites(page, type);
	}
}
