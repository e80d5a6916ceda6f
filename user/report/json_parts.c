#include "report/json_parts.h"

json_t *text_json(const char *string)
{
	g_autofree char *valid = string ? g_utf8_make_valid(string, -1) : NULL;

	return valid ? json_string(valid) : json_null();
}

json_t *integer_if(bool known, int64_t number)
{
	return known ? json_integer(number) : json_null();
}

json_t *frame_json(struct builder *builder, const struct frame *frame)
{
	json_t *object = g_hash_table_lookup(builder->frames, frame);

	if (!object) {
		object = json_pack("{so so so so so ss sb}", "function",
				   text_json(frame->cut ? CUT_MARK : frame->function), "file", text_json(frame->file),
				   "line", integer_if(frame->line, frame->line), "module", text_json(frame->module),
				   "offset", integer_if(frame_has_offset(frame), (int64_t)frame->offset), "language",
				   frame->kind == FRAME_KIND_PYTHON ? "python" : "native", "inlined", frame->inlined);
		g_hash_table_insert(builder->frames, (void *)frame, object);
	}
	return json_incref(object);
}

/* Adds "frames" and "truncated". */
json_t *with_stack(struct builder *builder, json_t *object, const struct stack *stack)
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

json_t *with_figures(json_t *object, const struct figures *figures)
{
	json_object_set_new(object, "delta_bytes", json_integer(figures->delta_bytes));
	json_object_set_new(object, "delta_blocks", json_integer(figures->delta_blocks));
	json_object_set_new(object, "kept_bytes", json_integer(figures->kept_bytes));
	json_object_set_new(object, "kept_blocks", json_integer(figures->kept_blocks));
	return object;
}

json_t *with_errors(const struct window *window, json_t *object, const struct figures *figures, bool of_span)
{
	const int64_t sampled[] = { figures->delta_sampled, figures->kept_sampled };
	const char *const names[] = { "error_bytes", "kept_error_bytes" };

	for (size_t i = 0; i < G_N_ELEMENTS(names) && window->capture->method.sample_bytes; i++)
		json_object_set_new(object, names[i],
				    json_integer(of_span ? span_error(window, sampled[i]) :
							   part_error(window, figures, sampled[i])));
	return object;
}

json_t *site_json(struct builder *builder, const struct span_site *site, const char *family)
{
	json_t *entry = with_figures(json_pack("{so}", "family", text_json(family)), &site->figures);

	return with_stack(builder, with_errors(builder->window, entry, &site->figures, false), site->stack);
}

json_t *warnings_json(const GArray *warnings)
{
	json_t *array = json_array();

	array_for_each(struct warning, warning, warnings)
		json_array_append_new(array,
				      json_pack("{so so sI}", "code", text_json(warning->code), "message",
						text_json(warning->message), "count", (json_int_t)warning->count));
	return array;
}

json_t *suppressions_json(const struct report *report)
{
	json_t *array = json_array();

	for (guint i = 0; i < report->selection->suppressions->len; i++) {
		const struct suppression *line = &g_array_index(report->selection->suppressions, struct suppression, i);
		struct suppressed sum = report_suppressed(report, i);

		json_array_append_new(array, json_pack("{so so sb sI sI}", "text", text_json(line->text), "place",
						       text_json(line->place), "used", sum.is_used, "kept_bytes",
						       (json_int_t)sum.kept_bytes, "handles", (json_int_t)sum.handles));
	}
	return array;
}

void print_json(json_t *root, FILE *out)
{
	/* In ASCII, no label can steer the terminal that shows it. */
	json_dumpf(root, out, JSON_COMPACT | JSON_ENSURE_ASCII);
	fputc('\n', out);
	json_decref(root);
}
