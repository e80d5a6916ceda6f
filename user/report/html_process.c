#include "report/html_process.h"

#include "analysis/live_handles.h"
#include "analysis/resident.h"
#include "analysis/suite.h"
#include "analysis/timeline.h"
#include "base/transcript.h"
#include "base/units.h"
#include "report/frame_text.h"
#include "report/handles_text.h"
#include "report/html_shell.h"
#include "report/json_parts.h"
#include "report/pools_text.h"
#include "report/report.h"
#include "report/timeline_text.h"

#define GROUPS_TOP 6
#define GROUPS_OF_A_TEST 3
#define TESTS_WITH_GROUPS 200
#define STEPS_TOP 2000

/* What the page opens on. */
struct opening {
	char *verdict;
	const char *unit;
	bool leaks;
	guint from, to;
	json_t *groups;
	GPtrArray *frames; /* of those groups */
};

static void add_group(const struct window *window, struct opening *opening, const struct stack *stack, int64_t bytes,
		      int64_t error)
{
	const struct origin *origin = origin_of(window->origins, stack);

	json_array_append_new(opening->groups,
			      json_pack("{sI sI so so so}", "bytes", (json_int_t)bytes, "error", (json_int_t)error,
					"where", shown_json_take(frame_text(origin->frame)), "call",
					shown_json_take(origin->call ? frame_name(origin->call) : NULL), "callers",
					shown_json_take(callers_text(window->origins, stack))));
	if (opening->frames)
		g_ptr_array_add(opening->frames, (void *)origin->frame);
}

static void add_rest(struct opening *opening, int64_t bytes, guint count)
{
	if (count)
		json_array_append_new(opening->groups,
				      json_pack("{sI so}", "bytes", (json_int_t)bytes, "where",
						json_sprintf("%s more line%s", grouped(count), plural(count))));
}

static void add_kept_groups(const struct window *window, struct opening *opening, const struct span *span, guint top)
{
	int64_t rest = 0;
	guint count = 0;

	for (; count < span->groups->len; count++) {
		const struct group *group = g_ptr_array_index(span->groups, count);
		const struct figures *figures = &group->figures;

		if (figures->kept_bytes <= 0)
			break;
		if (count < top)
			add_group(window, opening, group_typical_stack(window, group, true), figures->kept_bytes,
				  part_error(window, figures, figures->kept_sampled));
		else
			rest += figures->kept_bytes;
	}
	add_rest(opening, rest, count - MIN(count, top));
}

static void open_on_growth(const struct standing *standing, struct opening *opening, guint top)
{
	const struct growth *growth = standing->growth;
	int64_t rest = 0;

	opening->verdict = g_strdup_printf("About %s bytes stay behind each round.", grouped(growth->bytes_per_round));
	opening->unit = "bytes a round";
	opening->leaks = true;
	opening->from = rounds_marker(standing->rounds, growth->first_round);
	for (guint i = 0; i < growth->groups->len; i++) {
		const struct growing_group *group = g_ptr_array_index(growth->groups, i);

		if (i < top)
			add_group(standing->window, opening, group->typical, group->bytes_per_round, 0);
		else
			rest += group->bytes_per_round;
	}
	add_rest(opening, rest, growth->groups->len - MIN(top, growth->groups->len));
}

static void open_on_kept(const struct page *page, const struct test_result *worst, struct opening *opening, guint top)
{
	const struct window *window = page->window;
	guint rounds = rounds_count(page->rounds);
	g_autoptr(span) own = worst ? NULL : span_measure(window, opening->from, opening->to);
	const struct span *span = worst ? worst->span : own;

	add_kept_groups(window, opening, span, top);
	if (worst)
		opening->verdict = g_strdup_printf("%s kept the most: %s bytes.", worst->test->id, kept_of(page, span));
	else if (rounds >= STEADY_ROUNDS && !window->process->is_sampled)
		opening->verdict = g_strdup_printf("No steady growth was seen in %s rounds, which kept %s bytes.",
						   grouped(rounds), kept_of(page, span));
	else if (rounds)
		opening->verdict = g_strdup_printf("%s round%s kept %s bytes.", grouped(rounds), plural(rounds),
						   kept_of(page, span));
	else
		opening->verdict = g_strdup_printf("%s bytes are kept, start-up included.", kept_of(page, span));
}

static struct opening find_opening(const struct standing *standing, const struct suite *suite)
{
	const struct window *window = standing->window;
	const struct rounds *rounds = standing->rounds;
	guint count = rounds_count(rounds), top = report_top(window->selection, GROUPS_TOP, G_MAXUINT);
	bool by_tests = rounds_are_tests(rounds) && suite->results->len;
	struct opening opening = { .unit = "bytes kept",
				   .from = count ? rounds_marker(rounds, 0) : window->from,
				   .to = count ? rounds_marker(rounds, count) : window->to,
				   .groups = json_array(),
				   .frames = g_ptr_array_new() };

	if (!window_has_bytes(window))
		opening.verdict = g_strdup("Handles and pools alone were traced.");
	else if (standing->growth && !by_tests)
		open_on_growth(standing, &opening, top);
	else
		open_on_kept(&(struct page){ NULL, window, rounds }, by_tests ? (void *)suite->results->data : NULL,
			     &opening, top);
	return opening;
}

/* Each from 0 at the opening's first marker, so that start-up does not flatten them. */
static json_t *leaders_json(const struct window *window, const struct opening *opening)
{
	guint count = MIN(opening->frames->len, GROUPS_TOP), index;
	int64_t totals[GROUPS_TOP] = { 0 };
	json_t *leaders = json_array();

	for (guint i = 0; i < count; i++)
		json_array_append_new(leaders,
				      json_pack("{so s[]}", "label",
						shown_json_take(frame_text(opening->frames->pdata[i])), "values"));
	for (guint marker = window->from; marker <= window->to; marker++) {
		for (const GSList *item = marker > opening->from ? window->happened[marker - 1] : NULL; item;
		     item = item->next) {
			const struct change *change = item->data;
			const struct origin *origin =
				origin_of(window->origins, capture_stack(window->capture, change->stack));

			if (g_ptr_array_find(opening->frames, origin->frame, &index) && index < count)
				totals[index] += change->bytes;
		}
		for (guint i = 0; i < count; i++)
			json_array_append_new(json_object_get(json_array_get(leaders, i), "values"),
					      integer_if(marker >= opening->from, totals[i]));
	}
	return leaders;
}

static json_t *markers_json(const struct window *window)
{
	json_t *labels = json_array(), *live = json_array(), *resident = json_array(), *threads = json_array();
	json_t *peaks = window->peaks ? json_array() : json_null();

	for (guint i = window->from; i <= window->to; i++) {
		const struct marker *marker = process_marker(window->process, i);

		json_array_append_new(labels, shown_json(marker->label));
		json_array_append_new(live, json_integer(window->live_bytes[i]));
		json_array_append_new(resident, integer_if(marker->rss_bytes >= 0, marker->rss_bytes));
		json_array_append_new(threads, integer_if(marker->threads >= 0, marker->threads));
		if (window->peaks && i < window->to)
			json_array_append_new(peaks, json_integer(window->peaks[i].bytes));
	}
	return json_pack("{so so so so so}", "labels", labels, "live", live, "resident", resident, "threads", threads,
			 "peaks", peaks);
}

static json_t *tests_json(const struct window *window, const struct suite *suite)
{
	json_t *tests = json_array();

	array_for_each(struct test_result, result, suite->results) {
		const struct test *test = result->test;
		const struct figures *figures = &result->span->figures;
		struct opening lines = { .groups = json_array() };

		if (json_array_size(tests) < TESTS_WITH_GROUPS || test->is_first)
			add_kept_groups(window, &lines, result->span, GROUPS_OF_A_TEST);
		json_array_append_new(tests,
				      json_pack("{so si si si sI sI sI so ss? so}", "id", shown_json(test->id),
						"position", test->position, "from", test->from - window->from, "to",
						test->to - window->from, "kept", (json_int_t)figures->kept_bytes,
						"error", (json_int_t)span_error(window, figures->kept_sampled), "delta",
						(json_int_t)figures->delta_bytes, "peak",
						integer_if(window->peaks, result->span->peak_bytes), "remark",
						test->is_partial ? "seen only in part" :
						test->is_first	 ? "the first, so it pays for start-up" :
								   NULL,
						"groups", lines.groups));
	}
	return tests;
}

static json_t *handles_json(const struct window *window)
{
	g_autoptr(GArray) types = handles_measure(window, window->from, window->to);
	json_t *rows = json_array();

	array_for_each(struct handle_type, type, types)
		json_array_append_new(rows, json_pack("[IIIIo]", (json_int_t)live_count(type),
						      (json_int_t)type->counts.made, (json_int_t)type->counts.ended,
						      (json_int_t)type->counts.misuses, shown_json(type->name)));
	return rows;
}

/* In the words of the text report. */
static json_t *handle_lines_json(const struct standing *standing)
{
	struct transcript transcript;
	struct page page = { transcript_begin(&transcript), standing->window, standing->rounds };

	print_all_handles(&page);
	print_new_threads(&page);
	print_pools(&page, standing->growth ? standing->growth->bytes_per_round : 0);

	g_auto(GStrv) lines = transcript_end(&transcript);
	g_autofree char *text = g_strjoinv("\n", lines + (lines[0] && !*lines[0]));

	return text_json(text);
}

static void add_timeline(json_t *timelines, const struct window *window, GQuark family)
{
	g_autoptr(timeline_view) view = timeline_view_create(window, family);

	if (!view)
		return;

	guint all = view->steps->len, top = MIN(all, STEPS_TOP), first = timeline_view_first(view, top);
	json_t *steps = json_array(), *at_peak = json_array();

	for (guint i = first; i < first + top; i++) {
		const struct step *step = g_ptr_array_index(view->steps, i);

		json_array_append_new(steps, json_pack("[fIIo]", (double)step->time_ns / NS_PER_MS,
						       (json_int_t)step->bytes, (json_int_t)step_live(step, family),
						       shown_json_take(step_name(window, step, family))));
	}
	array_for_each(struct live_blocks, blocks, view->at_peak)
		if (json_array_size(at_peak) < STEPS_TOP)
			json_array_append_new(at_peak,
					      json_pack("[Io]", (json_int_t)blocks->bytes,
							shown_json_take(step_name(window, blocks->step, family))));
	json_array_append_new(timelines, json_pack("{so so so si}", "family", shown_json(family_name(family)), "steps",
						   steps, "at_peak", at_peak, "omitted", all - top));
}

static json_t *timelines_json(const struct window *window)
{
	json_t *timelines = json_array();

	array_for_each(struct pool, pool, window->process->pools)
		if (window->families.is_default)
			add_timeline(timelines, window, pool->family);
	for (guint i = 0; i < window->families.count; i++)
		add_timeline(timelines, window, window->families.names[i]);
	return timelines;
}

static json_t *resident_json(const struct window *window)
{
	struct resident resident;

	if (!resident_explain(window, &resident))
		return json_null();

	json_t *parts = json_array();

	for (int part = 0; part < RESIDENT_PARTS; part++)
		json_array_append_new(parts, json_pack("{sI ss ss}", "bytes", (json_int_t)resident.parts[part], "name",
						       resident_kinds[part].name, "basis", resident_kinds[part].basis));
	return json_pack("{sI so}", "change", (json_int_t)resident.change, "parts", parts);
}

json_t *html_process_json(const struct standing *standing)
{
	const struct window *window = standing->window;
	g_autoptr(suite) suite = suite_measure(window);
	struct opening opening = find_opening(standing, suite);
	json_t *process = json_pack(
		"{si so sI sb so ss sb so s[ii] so so so so so so so}", "pid", window->process->pid, "command",
		shown_json_take(g_strjoinv(" ", window->process->command)), "kept",
		(json_int_t)standing->whole->figures.kept_bytes, "is_sampled", window->process->is_sampled, "verdict",
		shown_json_take(opening.verdict), "unit", opening.unit, "leaks", opening.leaks, "groups",
		opening.groups, "span", opening.from - window->from, opening.to - window->from, "leaders",
		leaders_json(window, &opening), "markers", markers_json(window), "tests", tests_json(window, suite),
		"handles", handles_json(window), "handle_lines", handle_lines_json(standing), "timelines",
		timelines_json(window), "resident", resident_json(window));

	g_ptr_array_unref(opening.frames);
	return process;
}
