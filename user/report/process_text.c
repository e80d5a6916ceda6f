#include "report/process_text.h"

#include "analysis/resident.h"
#include "analysis/trends.h"
#include "base/units.h"
#include "report/handles_text.h"
#include "report/page.h"
#include "report/pools_text.h"
#include "report/tests_text.h"
#include "report/timeline_text.h"

#define TRENDS_TOP 2

static void print_steady_growth(const struct page *page, const struct growth *growth)
{
	guint rounds = rounds_count(page->rounds);
	g_autofree char *span = span_name(page->window, rounds_marker(page->rounds, growth->first_round),
					  rounds_marker(page->rounds, rounds));

	line(page, "Steady growth: about %s bytes stay behind each round (%s rounds, %s).",
	     grouped(growth->bytes_per_round), grouped(rounds - growth->first_round), span);
	print_growing_groups(page, growth);
}

static void print_unsteady_rounds(const struct page *page)
{
	guint rounds = rounds_count(page->rounds);
	g_autoptr(span) span =
		span_measure(page->window, rounds_marker(page->rounds, 0), rounds_marker(page->rounds, rounds));
	g_autofree char *name = span_name(page->window, span->from, span->to);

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
	g_autofree char *names = rounds_sources_text(page->rounds);

	line(page, "%s bytes are kept, start-up included: without rounds, a leak cannot be told from it.",
	     kept_of(page, whole));
	if (sources->len > 1 || (sources->len && page->rounds->source && !page->rounds->markers->len))
		line(page, "Choose the markers that make rounds with --rounds: the sources are %s.", names);
	else
		line(page, "Mark each round with --mark-after SYMBOL, --every TIME, HEAPDELTA_MARK or heapdelta.h.");
	print_groups(page, whole, true);
}

/* Beside a steady leak, one that is smaller than a single round of that would only distract. */
static void print_trends(const struct page *page, int64_t least_bytes)
{
	static const char *const headings[TREND_KINDS] = {
		[TREND_STEPS] = "Growth in steps, as of a vector that doubles, which --no-steady-growth lets pass:",
		[TREND_FILLING] =
			"Growth that slows but had not stopped, as of a cache that is still filling; run more rounds:",
	};
	g_autoptr(GArray) trends = trends_find(page->window, page->rounds);

	for (enum trend_kind kind = 0; kind < TREND_KINDS; kind++) {
		guint count = 0;

		array_for_each(struct trend, trend, trends) {
			if (trend->kind != kind || trend->bytes < least_bytes ||
			    count >= report_top(page->window->selection, TRENDS_TOP, trends->len))
				continue;

			g_autofree char *remark =
				g_strdup_printf(", in %u rounds, last by %s in round %u", trend->growing_rounds,
						grouped(trend->last_bytes), trend->last_round);

			if (!count++) {
				blank_line(page);
				line(page, "%s", headings[kind]);
			}
			print_group(page, grouped(trend->bytes), trend->stack, remark);
		}
	}
}

static void print_totals(const struct page *page, const struct span *whole)
{
	const struct window *window = page->window;
	g_autofree char *name = span_name(page->window, window->from, window->to);
	guint first = rounds_count(page->rounds) ? rounds_marker(page->rounds, 0) : window->from;
	g_autoptr(span) start_up = span_measure(window, window->from, first);

	blank_line(page);
	line(page, "From %s: delta %s, kept %s, peak %s%s.", name, delta_of(page, whole), kept_of(page, whole),
	     peak_of(page, whole), window->peaks ? " bytes" : "");
	if (start_up->figures.delta_bytes > 0)
		line(page, "Of that delta, %s%s bytes came before the first round, and are taken for start-up.",
		     window->process->is_sampled ? "about " : "", grouped(start_up->figures.delta_bytes));
}

static void print_resident(const struct page *page)
{
	struct resident resident;

	if (!resident_explain(page->window, &resident) || (!resident.is_not_live && page->window->selection->top))
		return;
	line(page, "Its resident size changed by %s bytes:", grouped(resident.change));
	for (int part = 0; part < RESIDENT_PARTS; part++)
		line(page, "%14s  %s (%s)", grouped(resident.parts[part]), resident_kinds[part].name,
		     resident_kinds[part].basis);
}

void process_text(const struct standing *standing, FILE *out)
{
	const struct process *process = standing->window->process;
	g_autofree char *command = g_strjoinv(" ", process->command);
	struct page page = { out, standing->window, standing->rounds };

	line(&page, "%.*s (pid %d)", LONGEST_COMMAND, command, process->pid);
	if (!window_has_bytes(standing->window)) {
		print_tests_leftovers(&page);
		print_all_handles(&page);
		if (!process_has_handles(process))
			line(&page, "It made no handle.");
		print_new_threads(&page);
		print_pools(&page, 0);
		print_timelines(&page);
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
	print_trends(&page, standing->growth ? standing->growth->bytes_per_round : 0);
	print_all_handles(&page);
	print_new_threads(&page);
	print_totals(&page, standing->whole);
	print_resident(&page);
	print_pools(&page, standing->growth ? standing->growth->bytes_per_round : 0);
	print_timelines(&page);
}
