#include "report/handles_text.h"

#include "analysis/handle_bytes.h"
#include "base/units.h"
#include "report/frame_text.h"
#include "report/misuse_text.h"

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
		g_autofree char *bytes = g_strdup_printf(
			", which keeps %s bytes",
			spell_estimate(site->bytes, site->sampled ? span_error(page->window, site->sampled) : 0).text);

		line(page, "%14s  %s called by %s%s", grouped(site->live), site->maker, where,
		     site->bytes ? bytes : "");
	}
}

static void print_held(const struct page *page, const struct handle_type *type, const char *when)
{
	int64_t held = type->counts.held;

	if (held)
		line(page, "%s deleted %s%s%s live%s on, because a %s holds %s.", grouped(held), type->name,
		     plural_of(type->name, held), when, held == 1 ? "s" : "", type->holder ?: "handle",
		     held == 1 ? "it" : "each");
}

/* Prints the live handles that were made in a span, as "3 TF_Graphs`when` `state` TF_DeleteGraph". */
static bool print_handles(const struct page *page, guint from, guint to, const char *state, const char *when)
{
	g_autoptr(GArray) types = without_threads(page->window, from, to);
	bool any = false;

	handles_weigh(types, page->window, from, to);
	array_for_each(struct handle_type, type, types) {
		if (!live_count(type))
			continue;
		line(page, "%s %s%s%s %s %s:", grouped(live_count(type)), type->name,
		     plural_of(type->name, live_count(type)), when, state, type->ender);
		print_handle_sites(page, type);
		if (type->counts.closed)
			line(page, "%14s  closed, but not deleted: %s is not enough", grouped(type->counts.closed),
			     type->closer ?: "closing");
		any = true;
	}
	array_for_each(struct handle_type, type, types)
		print_held(page, type, when);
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

static void print_counts(const struct page *page, const GArray *types)
{
	line(page, "%14s  %14s  %14s  %s", "made", "deleted", "live", "type");
	array_for_each(struct handle_type, type, types)
		line(page, "%14s  %14s  %14s  %s", grouped(type->counts.made), grouped(type->counts.ended),
		     grouped(live_count(type)), type->name);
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
	if (!window->selection->top)
		print_counts(page, all);
	array_for_each(struct handle_type, type, all)
		print_misuses(page, type->name, type->misuses);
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
