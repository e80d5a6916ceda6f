/* A history for programs. docs/history.md lists its fields, which later releases must keep. */
#include "report/history.h"
#include "report/json_parts.h"

static json_t *recurrence_json(struct builder *builder, const struct recurrences *found, const struct recurrence *each)
{
	json_t *kept = json_array(), *captures = json_array();
	guint first_runs = 0;

	array_for_each(struct sighting, sighting, each->sightings) {
		json_array_append_new(kept, json_integer(sighting->kept_bytes));
		json_array_append_new(captures, json_integer(sighting->run));
		first_runs += sighting->is_first;
	}
	return json_pack("{so si si si sI ss so so so so}", "id", text_json(each->name), "runs", each->sightings->len,
			 "leaking_runs", each->leaking_runs, "first_runs", first_runs, "mean_leaked_bytes",
			 (json_int_t)each->mean_bytes, "habit", habit_names[each->habit], "began",
			 text_json(each->began < 0 ? NULL : history_run(found, each->began)->path), "frame",
			 each->frame ? frame_json(builder, each->frame) : json_null(), "kept_bytes", kept, "captures",
			 captures);
}

static json_t *list_json(const struct recurrences *found, const GPtrArray *list, const struct selection *selection)
{
	g_autoptr(GHashTable) frames = builder_frames_new();
	struct builder builder = { NULL, frames };
	json_t *array = json_array();

	for (guint i = 0; i < report_top(selection, 0, list->len); i++)
		json_array_append_new(array, recurrence_json(&builder, found, g_ptr_array_index(list, i)));
	return array;
}

void history_json(const struct recurrences *found, const struct selection *selection, FILE *out)
{
	json_t *captures = json_array();
	bool complete = true;

	for (guint run = 0; run < found->digests->len; run++) {
		const struct digest *digest = history_run(found, run);

		json_array_append_new(
			captures, json_pack("{so sb}", "path", text_json(digest->path), "complete", digest->complete));
		complete &= digest->complete;
	}
	print_json(json_pack("{si sb so so so}", "format", JSON_FORMAT, "complete", complete, "captures", captures,
			     "tests", list_json(found, found->tests, selection), "sites",
			     list_json(found, found->sites, selection)),
		   out);
}
