/* A verdict for programs. docs/gate.md lists its fields, which later releases must keep. */
#include "report/json_parts.h"
#include "report/judgement.h"

static int heaviest_first(const void *first, const void *second)
{
	const struct figures *a = *(struct figures *const *)first, *b = *(struct figures *const *)second;

	return compare(b->kept_bytes, a->kept_bytes)	       ?:
		       compare(b->delta_bytes, a->delta_bytes) ?:
								 compare(b->kept_blocks, a->kept_blocks);
}

static json_t *sites_json(struct builder *builder, const struct claim *claim)
{
	g_autoptr(GPtrArray) sites = g_ptr_array_new();
	json_t *array = json_array();

	array_for_each(struct charge, charge, claim->charges)
		array_for_each(struct span_site, site, charge->sites)
			g_ptr_array_add(sites, site);
	g_ptr_array_sort(sites, heaviest_first); /* a site begins with its figures */
	for (guint i = 0; i < report_top(claim->window->selection, JSON_TOP, sites->len); i++) {
		const struct span_site *site = g_ptr_array_index(sites, i);

		json_array_append_new(array, site_json(builder, site, claim->type ?: family_name(site->family)));
	}
	return array;
}

static json_t *groups_json(struct builder *builder, const struct claim *claim)
{
	json_t *array = json_array();

	for (guint i = 0; i < report_top(claim->window->selection, JSON_TOP, claim->charges->len); i++) {
		const struct charge *charge = &g_array_index(claim->charges, struct charge, i);

		if (!charge->typical)
			continue;

		json_t *group = json_pack(
			"{so sI so}", "frame",
			frame_json(builder, origin_of(claim->window->origins, charge->typical)->frame), "amount",
			(json_int_t)charge->amount, "baseline", integer_if(charge->known, charge->known));

		json_array_append_new(array, with_stack(builder, group, charge->typical));
	}
	return array;
}

static json_t *violation_json(struct builder *builder, const struct claim *claim)
{
	const struct process *process = claim->window->process;
	const struct rule_kind *kind = &rule_kinds[claim->rule];
	g_autofree char *message = violation_message(claim);

	builder->window = claim->window;
	return json_pack("{ss si so so so so so sI sI so so so}", "rule", kind->name, "pid", process->pid, "test",
			 text_json(claim->test ? claim->test->id : NULL), "from",
			 text_json(process_marker(process, claim->from)->label), "to",
			 text_json(process_marker(process, claim->to)->label), "bytes",
			 integer_if(kind->counts_bytes, claim->amount), "count",
			 integer_if(!kind->counts_bytes, claim->amount), "error_bytes", (json_int_t)claim_error(claim),
			 "limit", (json_int_t)claim->limit, "message", text_json(message), "groups",
			 groups_json(builder, claim), "sites", sites_json(builder, claim));
}

void judgement_json(const struct judgement *judgement, FILE *out)
{
	const struct verdict *verdict = judgement->verdict;
	g_autoptr(GHashTable) frames = builder_frames_new();
	struct builder builder = { NULL, frames };
	json_t *violations = json_array(), *doubts = json_array(), *notes = json_array();

	for (guint i = 0; i < verdict->violations->len; i++)
		json_array_append_new(violations, violation_json(&builder, g_ptr_array_index(verdict->violations, i)));
	array_for_each(struct doubt, doubt, verdict->doubts)
		json_array_append_new(doubts,
				      json_pack("{so so}", "rule",
						text_json(doubt->rule < RULES ? rule_kinds[doubt->rule].name : NULL),
						"message", text_json(doubt->message)));
	for (guint i = 0; i < verdict->notes->len; i++)
		json_array_append_new(notes, text_json(g_ptr_array_index(verdict->notes, i)));
	print_json(json_pack("{si sb si so so so so}", "format", JSON_FORMAT, "passed", !verdict_status(verdict),
			     "status", verdict_status(verdict), "violations", violations, "doubts", doubts, "notes",
			     notes, "suppressions", suppressions_json(judgement->report)),
		   out);
}
