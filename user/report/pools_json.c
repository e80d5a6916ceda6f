#include "report/pools_json.h"

#include "analysis/families.h"
#include "analysis/timeline.h"

json_t *pools_json(const struct window *window)
{
	g_autoptr(GArray) families = pools_of(window->process);
	json_t *array = json_array();

	array_for_each(GQuark, family, families) {
		g_autoptr(window) own = window_of_family(window, *family);
		g_autoptr(span) span = span_measure(own, own->from, own->to);
		json_t *entry = json_pack("{so so sb sI}", "family", text_json(family_name(family_whole(*family))),
					  "instance", text_json(family_instance(*family)), "complete",
					  window->capture->complete && !pool_lost(window->process, *family),
					  "peak_bytes", (json_int_t)span->peak_bytes);

		json_array_append_new(array, with_figures(entry, &span->figures));
	}
	return array;
}

json_t *timeline_json(struct builder *builder)
{
	const struct window *window = builder->window;
	json_t *array = json_array();

	array_for_each(struct step, step, window->process->timeline) {
		bool is_whole = window->families.is_default || families_have(&window->families, step->family);
		GQuark family = is_whole ? step->family : step->part;

		if (!step_is_of(window, step, family) || !(is_whole || families_have(&window->families, family)))
			continue;

		const struct origin *origin = origin_of(window->origins, capture_stack(window->capture, step->stack));

		json_array_append_new(
			array, json_pack("{sI so so sI sI so so so}", "time_ns", (json_int_t)step->time_ns, "family",
					 text_json(family_name(step->family)), "instance",
					 text_json(step->part ? family_instance(step->part) : NULL), "delta_bytes",
					 (json_int_t)step->bytes, "live_bytes", (json_int_t)step_live(step, family),
					 "instance_live_bytes", integer_if(step->part, step->part_live), "op",
					 text_json(step->op), "frame", frame_json(builder, origin->frame)));
	}
	return array;
}
