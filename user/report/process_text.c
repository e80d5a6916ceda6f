#include "report/process_text.h"

#include "analysis/live_handles.h"
#include "base/units.h"
#include "report/frame_text.h"
#include "report/page.h"
#include "report/tests_text.h"

static const char *label(const struct page *page, guint marker)
{
	return process_marker(page->window->process, marker)->label;
}

/* As --from and --to take it, where the label alone would not do. */
static char *marker_name(const struct page *page, guint marker)
{
	guint use = 0, uses = 0;

	array_for_each(struct marker, other, page->window->process->markers) {
		uses += !g_strcmp0(other->label, label(page, marker));
		use = other->number == marker ? uses : use;
	}
	return uses > 1 ? g_strdup_printf("%s#%u", label(page, marker), use) : g_strdup(label(page, marker));
}

static char *span_name(const struct page *page, guint from, guint to)
{
	g_autofree char *first = marker_name(page, from);
	g_autofree char *last = marker_name(page, to);

	return g_strdup_printf("%s to %s", first, last);
}

static void print_steady_growth(const struct page *page, const struct growth *growth)
{
	guint rounds = rounds_count(page->rounds), top = shown(page, growth->groups->len);
	g_autofree char *span =
		span_name(page, rounds_marker(page->rounds, growth->first_round), rounds_marker(page->rounds, rounds));
	int64_t rest = 0;

	line(page, "Steady growth: about %s bytes stay behind each round (%s rounds, %s).",
	     grouped(growth->bytes_per_round), grouped(rounds - growth->first_round), span);
	print_heading(page, "bytes a round");
	for (guint i = 0; i < growth->groups->len; i++) {
		const struct growing_group *group = g_ptr_array_index(growth->groups, i);

		if (i < top)
			print_group_of_stacks(page, grouped(group->bytes_per_round), group->typical, group->stacks);
		else
			rest += group->bytes_per_round;
	}
	print_rest(page, rest, growth->groups->len - top);
}

static void print_unsteady_rounds(const struct page *page)
{
	guint rounds = rounds_count(page->rounds);
	g_autoptr(span) span =
		span_measure(page->window, rounds_marker(page->rounds, 0), rounds_marker(page->rounds, rounds));
	g_autofree char *name = span_name(page, span->from, span->to);

	if (rounds < STEADY_ROUNDS)
		line(page, "Too few rounds to tell a leak from a first use: %u (%s), and it takes %d.", rounds, name,
		     STEADY_ROUNDS);
	else if (page->window->process->is_sampled)
		line(page, "The mean delta of %s rounds (%s) is %s bytes.", grouped(rounds), name,
		     spell_estimate(span->figures.delta_bytes / rounds,
				    span_error(page->window, span->figures.delta_sampled) / rounds)
			     .text);
	else
		line(page, "No steady growth%s in %s rounds (%s).", page->window->capture->complete ? "" : " was seen",
		     grouped(rounds), name);
	line(page, "Their delta is %s bytes in all.", delta_of(page, span));
	if (span->figures.delta_bytes > 0)
		print_groups(page, span, false);
}

static void print_without_rounds(const struct page *page, struct span *whole)
{
	const GPtrArray *sources = page->rounds->sources;
	g_autoptr(GString) names = g_string_new(NULL);

	for (guint i = 0; i < sources->len; i++)
		g_string_append_printf(names, "%s%s", i ? ", " : "", (char *)g_ptr_array_index(sources, i));
	line(page, "%s bytes are kept, start-up included: without rounds, a leak cannot be told from it.",
	     kept_of(page, whole));
	if (sources->len > 1 || (sources->len && page->rounds->source && !page->rounds->markers->len))
		line(page, "Choose the markers that make rounds with --rounds: the sources are %s.", names->str);
	else
		line(page, "Mark each round with --mark-after SYMBOL, --every TIME, HEAPDELTA_MARK or heapdelta.h.");
	print_groups(page, whole, true);
}

static int64_t live_count(const struct handle_type *type)
{
	return type->created - type->deleted;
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
	g_autoptr(GArray) types = handles_measure(page->window, from, to);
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
	g_autoptr(GArray) types = handles_measure(page->window, from, to);

	array_for_each(struct handle_type, type, types)
		if (live_count(type))
			return true;
	return false;
}

/* A handle from start-up, or one that the program is still working with, is not accused with the rest. */
static void print_all_handles(const struct page *page)
{
	const struct window *window = page->window;
	const struct process *process = window->process;
	guint rounds = rounds_count(page->rounds);
	guint first = rounds ? rounds_marker(page->rounds, 0) : window->from, last = window->to;
	g_autoptr(GArray) all = handles_measure(window, window->from, window->to);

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

static void print_totals(const struct page *page, const struct span *whole)
{
	const struct window *window = page->window;
	g_autofree char *name = span_name(page, window->from, window->to);
	guint first = rounds_count(page->rounds) ? rounds_marker(page->rounds, 0) : window->from;

	blank_line(page);
	line(page, "From %s: delta %s, kept %s, peak %s bytes.", name, delta_of(page, whole), kept_of(page, whole),
	     grouped(whole->peak_bytes));
	if (window->live_bytes[first] > window->live_bytes[window->from])
		line(page, "Of that delta, %s%s bytes came before the first round, and are taken for start-up.",
		     window->process->is_sampled ? "about " : "",
		     grouped(window->live_bytes[first] - window->live_bytes[window->from]));
}

void process_text(const struct standing *standing, FILE *out)
{
	const struct process *process = standing->window->process;
	g_autofree char *command = g_strjoinv(" ", process->command);
	struct page page = { out, standing->window, standing->rounds };

	line(&page, "%.*s (pid %d)", LONGEST_COMMAND, command, process->pid);
	if (standing->window->capture->method.without_heap) {
		print_tests_leftovers(&page);
		print_all_handles(&page);
		if (!process->handle_changes->len)
			line(&page, "It made no handle.");
		return;
	}
	blank_line(&page);
	if (rounds_are_tests(standing->rounds) && standing->window->tests->len)
		print_tests(&page);
	else if (standing->growth)
		print_steady_growth(&page, standing->growth);
	else if (rounds_count(standing->rounds))
		print_unsteady_rounds(&page);
	else
		print_without_rounds(&page, standing->whole);
	print_all_handles(&page);
	print_totals(&page, standing->whole);
}
