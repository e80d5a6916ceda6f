/* The report for programs. docs/reports.md lists its fields, which later releases must keep. */
#include "analysis/live_handles.h"
#include "analysis/ranking.h"
#include "analysis/resident.h"
#include "analysis/trends.h"
#include "report/handles_json.h"
#include "report/pools_json.h"

static json_t *span_json(struct builder *builder, const struct span *span)
{
	const struct window *window = builder->window;
	json_t *groups = json_array(), *sites = json_array();
	json_t *object = json_pack("{so so}", "from", text_json(process_marker(window->process, span->from)->label),
				   "to", text_json(process_marker(window->process, span->to)->label));

	for (guint i = 0; i < report_top(window->selection, JSON_TOP, span->groups->len); i++) {
		const struct group *group = g_ptr_array_index(span->groups, i);
		const struct stack *typical = group_typical_stack(window, group, group->figures.kept_bytes > 0);
		const struct frame *call = origin_of(window->origins, typical)->call;
		json_t *entry = json_pack("{so so sI sI si}", "frame", frame_json(builder, group->frame), "call",
					  text_json(call ? call->function : NULL), "delta_bytes",
					  (json_int_t)group->figures.delta_bytes, "kept_bytes",
					  (json_int_t)group->figures.kept_bytes, "stacks", group->sites->len);

		json_array_append_new(groups, with_errors(window, entry, &group->figures, false));
	}
	for (guint i = 0; i < report_top(window->selection, JSON_TOP, span->sites->len); i++) {
		const struct span_site *site = g_ptr_array_index(span->sites, i);

		json_array_append_new(sites, site_json(builder, site, family_name(site->family)));
	}
	with_errors(window, object, &span->figures, true);
	json_object_set_new(with_figures(object, &span->figures), "peak_bytes",
			    integer_if(window->peaks, span->peak_bytes));
	json_object_set_new(object, "groups", groups);
	json_object_set_new(object, "sites", sites);
	return object;
}

static json_t *between_json(struct builder *builder, guint from, guint to)
{
	g_autoptr(span) span = span_measure(builder->window, from, to);

	return span_json(builder, span);
}

static json_t *markers_json(const struct window *window)
{
	json_t *markers = json_array(), *handles = handles_at_markers_json(window);

	for (guint i = window->from; i <= window->to; i++) {
		const struct marker *marker = process_marker(window->process, i);

		json_array_append_new(markers,
				      json_pack("{so so sI sI so so sO}", "label", text_json(marker->label), "source",
						text_json(marker->source), "time_ns", (json_int_t)marker->time_ns,
						"live_bytes", (json_int_t)window->live_bytes[i], "rss_bytes",
						integer_if(marker->rss_bytes >= 0, marker->rss_bytes), "threads",
						integer_if(marker->threads >= 0, marker->threads), "handles",
						json_array_get(handles, i - window->from)));
	}
	json_decref(handles);
	return markers;
}

static json_t *threads_left(const struct window *window, const struct test *test)
{
	g_autoptr(GArray) types = handles_measure(window, test->from, test->to);

	array_for_each(struct handle_type, type, types)
		if (handle_type_is_threads(type))
			return json_integer(live_count(type));
	return json_integer(0);
}

static json_t *test_json(struct builder *builder, const struct test *test)
{
	g_autoptr(span) span = span_measure_test(builder->window, test);
	json_t *runner = with_errors(builder->window, with_figures(json_object(), &span->runner), &span->runner, true);
	json_t *object =
		json_pack("{so si sb sb so so so}", "id", text_json(test->id), "position", test->position, "first",
			  test->is_first, "partial", test->is_partial, "runner", runner, "threads_left",
			  threads_left(builder->window, test), "handles", handles_json(builder, test->from, test->to));

	json_object_update_new(object, span_json(builder, span));
	return object;
}

static json_t *trends_json(struct builder *builder)
{
	const struct window *window = builder->window;
	g_autoptr(rounds) rounds = rounds_find(window);
	g_autoptr(GArray) trends = trends_find(window, rounds);
	json_t *array = json_array();

	for (guint i = 0; i < report_top(window->selection, JSON_TOP, trends->len); i++) {
		const struct trend *trend = &g_array_index(trends, struct trend, i);

		json_array_append_new(array,
				      json_pack("{ss so sI si si}", "kind", trend_names[trend->kind], "frame",
						frame_json(builder, origin_of(window->origins, trend->stack)->frame),
						"delta_bytes", (json_int_t)trend->bytes, "growing_rounds",
						trend->growing_rounds, "last_round", trend->last_round));
	}
	return array;
}

static json_t *resident_json(const struct window *window)
{
	struct resident resident;

	if (!resident_explain(window, &resident))
		return json_null();

	json_t *object = json_pack("{sI}", "delta_bytes", (json_int_t)resident.change);

	for (int part = 0; part < RESIDENT_PARTS; part++)
		json_object_set_new(object, resident_kinds[part].key, json_integer(resident.parts[part]));
	return object;
}

static json_t *process_json(const struct window *window)
{
	g_autoptr(GHashTable) frames = builder_frames_new();
	struct builder builder = { window, frames };
	const struct process *process = window->process;
	json_t *command = json_array(), *intervals = json_array(), *tests = json_array();

	for (char **word = process->command; *word; word++)
		json_array_append_new(command, text_json(*word));
	for (guint i = window->from; i < window->to; i++)
		json_array_append_new(intervals, between_json(&builder, i, i + 1));
	array_for_each(struct test, test, window->tests)
		json_array_append_new(tests, test_json(&builder, test));
	return json_pack(
		"{si si so sb so sI sI so so so so so so so so so}", "pid", process->pid, "parent_pid",
		process->parent_pid, "command", command, "outlived_tracing", process->outlived_tracing, "frames_walked",
		integer_if(process->frames_walked || !process->stacks_walked, process->frames_walked), "stacks_walked",
		(json_int_t)process->stacks_walked, "stacks_cut", (json_int_t)process->stacks_cut, "markers",
		markers_json(window), "window", between_json(&builder, window->from, window->to), "intervals",
		intervals, "trends", trends_json(&builder), "tests", tests, "handles",
		handles_json(&builder, window->from, window->to), "pools", pools_json(window), "timeline",
		timeline_json(&builder), "resident", resident_json(window));
}

void report_json(const struct report *report, FILE *out)
{
	json_t *processes = json_array();
	json_t *root =
		json_pack("{si sb sI sI sb so so so}", "format", JSON_FORMAT, "complete", report->capture->complete,
			  "sample_bytes", (json_int_t)report->capture->method.sample_bytes, "timeline_bytes",
			  (json_int_t)report->capture->method.timeline_bytes, "heap",
			  !report->capture->method.without_heap, "warnings", warnings_json(report->capture->warnings),
			  "suppressions", suppressions_json(report), "processes", processes);

	if (report->capture->method.whole_system) {
		g_autoptr(GArray) standings = standings_measure(report->windows);

		standings_rank(standings);
		array_for_each(struct standing, standing, standings)
			json_array_append_new(processes, process_json(standing->window));
	} else {
		for (guint i = 0; i < report->windows->len; i++)
			json_array_append_new(processes, process_json(g_ptr_array_index(report->windows, i)));
	}
	print_json(root, out);
}
