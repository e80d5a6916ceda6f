/* The report for programs. docs/reports.md lists its fields, which later releases must keep. */
#include <jansson.h>

#include "analysis/live_handles.h"
#include "analysis/ranking.h"
#include "report/report.h"

#define JSON_FORMAT 1
#define JSON_TOP 20

struct builder {
	const struct window *window;
	GHashTable *frames; /* one object for each, however many stacks share it */
};

static json_t *text(const char *string)
{
	g_autofree char *valid = string ? g_utf8_make_valid(string, -1) : NULL;

	return valid ? json_string(valid) : json_null();
}

static json_t *integer_if(bool known, int64_t number)
{
	return known ? json_integer(number) : json_null();
}

static json_t *frame_json(struct builder *builder, const struct frame *frame)
{
	json_t *object = g_hash_table_lookup(builder->frames, frame);

	if (!object) {
		object = json_pack("{so so so so so ss sb}", "function", text(frame->cut ? CUT_MARK : frame->function),
				   "file", text(frame->file), "line", integer_if(frame->line, frame->line), "module",
				   text(frame->module), "offset",
				   integer_if(frame_has_offset(frame), (int64_t)frame->offset), "language",
				   frame->kind == FRAME_KIND_PYTHON ? "python" : "native", "inlined", frame->inlined);
		g_hash_table_insert(builder->frames, (void *)frame, object);
	}
	return json_incref(object);
}

/* Adds "frames" and "truncated". */
static json_t *with_stack(struct builder *builder, json_t *object, const struct stack *stack)
{
	g_autoptr(GPtrArray) frames = stack_frames(stack);
	const struct frame *outermost = g_ptr_array_index(frames, frames->len - 1);
	json_t *array = json_array();

	for (guint i = 0; i < frames->len; i++)
		json_array_append_new(array, frame_json(builder, g_ptr_array_index(frames, i)));
	json_object_set_new(object, "truncated", json_boolean(outermost->cut));
	json_object_set_new(object, "frames", array);
	return object;
}

static json_t *with_figures(json_t *object, const struct figures *figures)
{
	json_object_set_new(object, "delta_bytes", json_integer(figures->delta_bytes));
	json_object_set_new(object, "delta_blocks", json_integer(figures->delta_blocks));
	json_object_set_new(object, "kept_bytes", json_integer(figures->kept_bytes));
	json_object_set_new(object, "kept_blocks", json_integer(figures->kept_blocks));
	return object;
}

static json_t *with_errors(const struct window *window, json_t *object, const struct figures *figures, bool of_span)
{
	const int64_t sampled[] = { figures->delta_sampled, figures->kept_sampled };
	const char *const names[] = { "error_bytes", "kept_error_bytes" };

	for (size_t i = 0; i < G_N_ELEMENTS(names) && window->capture->method.sample_bytes; i++)
		json_object_set_new(object, names[i],
				    json_integer(of_span ? span_error(window, sampled[i]) :
							   part_error(window, figures, sampled[i])));
	return object;
}

static json_t *span_json(struct builder *builder, const struct span *span)
{
	const struct window *window = builder->window;
	json_t *groups = json_array(), *sites = json_array();
	json_t *object = json_pack("{so so}", "from", text(process_marker(window->process, span->from)->label), "to",
				   text(process_marker(window->process, span->to)->label));

	for (guint i = 0; i < report_top(window->selection, JSON_TOP, span->groups->len); i++) {
		const struct group *group = g_ptr_array_index(span->groups, i);
		const struct stack *typical = group_typical_stack(window, group, group->figures.kept_bytes > 0);
		const struct frame *call = origin_of(window->origins, typical)->call;
		json_t *entry = json_pack("{so so sI sI si}", "frame", frame_json(builder, group->frame), "call",
					  text(call ? call->function : NULL), "delta_bytes",
					  (json_int_t)group->figures.delta_bytes, "kept_bytes",
					  (json_int_t)group->figures.kept_bytes, "stacks", group->sites->len);

		json_array_append_new(groups, with_errors(window, entry, &group->figures, false));
	}
	for (guint i = 0; i < report_top(window->selection, JSON_TOP, span->sites->len); i++) {
		const struct span_site *site = g_ptr_array_index(span->sites, i);
		json_t *entry = with_figures(json_pack("{ss}", "family", family_names[site->family]), &site->figures);

		json_array_append_new(
			sites, with_stack(builder, with_errors(window, entry, &site->figures, false), site->stack));
	}
	with_errors(window, object, &span->figures, true);
	json_object_set_new(with_figures(object, &span->figures), "peak_bytes", json_integer(span->peak_bytes));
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
	json_t *markers = json_array();

	for (guint i = window->from; i <= window->to; i++) {
		const struct marker *marker = process_marker(window->process, i);

		json_array_append_new(markers, json_pack("{so so sI sI so so}", "label", text(marker->label), "source",
							 text(marker->source), "time_ns", (json_int_t)marker->time_ns,
							 "live_bytes", (json_int_t)window->live_bytes[i], "rss_bytes",
							 integer_if(marker->rss_bytes >= 0, marker->rss_bytes),
							 "threads", integer_if(marker->threads >= 0, marker->threads)));
	}
	return markers;
}

static json_t *handles_json(struct builder *builder, guint from, guint to)
{
	g_autoptr(GArray) types = handles_measure(builder->window, from, to);
	json_t *handles = json_array();

	array_for_each(struct handle_type, type, types) {
		json_t *sites = json_array();

		array_for_each(struct handle_site, site, type->sites) {
			json_t *entry =
				json_pack("{sI so}", "live", (json_int_t)site->live, "made_by", text(site->maker));

			json_array_append_new(sites, with_stack(builder, entry, site->stack));
		}
		json_array_append_new(handles,
				      json_pack("{so sI sI sI sI so}", "type", text(type->name), "created",
						(json_int_t)type->created, "deleted", (json_int_t)type->deleted, "live",
						(json_int_t)(type->created - type->deleted), "misuses",
						(json_int_t)type->misuses, "sites", sites));
	}
	return handles;
}

static json_t *test_json(struct builder *builder, const struct test *test)
{
	g_autoptr(span) span = span_measure_test(builder->window, test);
	int64_t threads = 0;
	bool threads_known = test_threads_left(builder->window->process, test, &threads);
	json_t *runner = with_errors(builder->window, with_figures(json_object(), &span->runner), &span->runner, true);
	json_t *object =
		json_pack("{so si sb sb so so so}", "id", text(test->id), "position", test->position, "first",
			  test->is_first, "partial", test->is_partial, "runner", runner, "threads_left",
			  integer_if(threads_known, threads), "handles", handles_json(builder, test->from, test->to));

	json_object_update_new(object, span_json(builder, span));
	return object;
}

static json_t *process_json(const struct window *window)
{
	g_autoptr(GHashTable) frames = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)json_decref);
	struct builder builder = { window, frames };
	const struct process *process = window->process;
	json_t *command = json_array(), *intervals = json_array(), *tests = json_array();

	for (char **word = process->command; *word; word++)
		json_array_append_new(command, text(*word));
	for (guint i = window->from; i < window->to; i++)
		json_array_append_new(intervals, between_json(&builder, i, i + 1));
	array_for_each(struct test, test, window->tests)
		json_array_append_new(tests, test_json(&builder, test));
	return json_pack(
		"{si si so sb so sI sI so so so so so}", "pid", process->pid, "parent_pid", process->parent_pid,
		"command", command, "outlived_tracing", process->outlived_tracing, "frames_walked",
		integer_if(process->frames_walked || !process->stacks_walked, process->frames_walked), "stacks_walked",
		(json_int_t)process->stacks_walked, "stacks_cut", (json_int_t)process->stacks_cut, "markers",
		markers_json(window), "window", between_json(&builder, window->from, window->to), "intervals",
		intervals, "tests", tests, "handles", handles_json(&builder, window->from, window->to));
}

void report_json(const struct report *report, FILE *out)
{
	json_t *warnings = json_array(), *processes = json_array();
	json_auto_t *root =
		json_pack("{si sb sI sb so so}", "format", JSON_FORMAT, "complete", report->capture->complete,
			  "sample_bytes", (json_int_t)report->capture->method.sample_bytes, "heap",
			  !report->capture->method.without_heap, "warnings", warnings, "processes", processes);

	array_for_each(struct warning, warning, report->capture->warnings)
		json_array_append_new(warnings, json_pack("{so so sI}", "code", text(warning->code), "message",
							  text(warning->message), "count", (json_int_t)warning->count));
	if (report->capture->method.whole_system) {
		g_autoptr(GArray) standings = standings_measure(report->windows);

		standings_rank(standings);
		array_for_each(struct standing, standing, standings)
			json_array_append_new(processes, process_json(standing->window));
	} else {
		for (guint i = 0; i < report->windows->len; i++)
			json_array_append_new(processes, process_json(g_ptr_array_index(report->windows, i)));
	}
	/* In ASCII, no label can steer the terminal that shows it. */
	json_dumpf(root, out, JSON_COMPACT | JSON_ENSURE_ASCII);
	fputc('\n', out);
}
