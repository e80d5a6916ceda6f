#include "report/handles_json.h"

#include "analysis/handle_bytes.h"

static json_t *stack_json(struct builder *builder, const struct stack *stack)
{
	return stack ? with_stack(builder, json_object(), stack) : json_null();
}

/* Each with its three stacks. */
static json_t *misuses_json(struct builder *builder, const GArray *misuses)
{
	json_t *array = json_array();

	array_for_each(struct misuse, misuse, misuses)
		json_array_append_new(array, json_pack("{ss so sI so so so so}", "kind",
						       misuse->is_second_end ? "second-delete" : "use-after-delete",
						       "function", text_json(misuse->function), "count",
						       (json_int_t)misuse->count, "made_by", text_json(misuse->maker),
						       "made", stack_json(builder, misuse->made), "deleted",
						       stack_json(builder, misuse->ended), "used",
						       stack_json(builder, misuse->used)));
	return array;
}

static json_t *counts_json(const struct handle_counts *counts)
{
	return json_pack("{sI sI sI sI sI}", "created", (json_int_t)counts->made, "deleted", (json_int_t)counts->ended,
			 "live", (json_int_t)(counts->made - counts->ended), "closed", (json_int_t)counts->closed,
			 "held", (json_int_t)counts->held);
}

static json_t *with_bytes(const struct window *window, json_t *object, bool is_known, const struct handle_site *site)
{
	json_object_set_new(object, "bytes", integer_if(is_known, site->bytes));
	if (window->capture->method.sample_bytes)
		json_object_set_new(object, "error_bytes", integer_if(is_known, span_error(window, site->sampled)));
	return object;
}

static json_t *type_json(struct builder *builder, const struct handle_type *type)
{
	const struct window *window = builder->window;
	bool has_bytes = window_has_bytes(window) && !handle_type_is_threads(type);
	json_t *object = json_pack("{so}", "type", text_json(type->name)), *sites = json_array();
	struct handle_site all = { 0 };

	array_for_each(struct handle_site, site, type->sites) {
		json_t *entry = json_pack("{sI so}", "live", (json_int_t)site->live, "made_by", text_json(site->maker));

		json_array_append_new(sites,
				      with_stack(builder, with_bytes(window, entry, has_bytes, site), site->stack));
		all.bytes += site->bytes;
		all.sampled += site->sampled;
	}
	json_object_update_new(object, counts_json(&type->counts));
	json_object_update_new(with_bytes(window, object, has_bytes, &all),
			       json_pack("{so sI so so}", "held_by", text_json(type->counts.held ? type->holder : NULL),
					 "misuses", (json_int_t)type->counts.misuses, "misuse_sites",
					 misuses_json(builder, type->misuses), "sites", sites));
	return object;
}

json_t *handles_json(struct builder *builder, guint from, guint to)
{
	g_autoptr(GArray) types = handles_measure(builder->window, from, to);
	json_t *handles = json_array();

	handles_weigh(types, builder->window, from, to);
	array_for_each(struct handle_type, type, types)
		json_array_append_new(handles, type_json(builder, type));
	return handles;
}

json_t *handles_at_markers_json(const struct window *window)
{
	g_autoptr(GArray) types = handles_measure(window, window->from, window->to);
	json_t *markers = json_array();

	for (guint i = window->from; i <= window->to; i++)
		json_array_append_new(markers, json_object());
	array_for_each(struct handle_type, type, types) {
		g_autofree struct handle_counts *counts = handles_at_markers(window, type->name);
		g_autofree char *name = g_utf8_make_valid(type->name, -1);

		for (guint i = 0; i <= window->to - window->from; i++)
			json_object_set_new(json_array_get(markers, i), name, counts_json(&counts[i]));
	}
	return markers;
}
