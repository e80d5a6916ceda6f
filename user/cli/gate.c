#include "cli/gate.h"

#include "cli/rules_file.h"

void gate_clear(struct gate *gate)
{
	for (int rule = 0; rule < RULES; rule++)
		g_free(gate->values[rule]);
	g_free(gate->rules_path);
	g_free(gate->baseline_path);
	g_clear_pointer(&gate->rules, rules_destroy);
	g_clear_pointer(&gate->baseline, baseline_destroy);
	*gate = (struct gate){ 0 };
}

void gate_add_options(struct gate *gate, GOptionContext *context)
{
	GOptionEntry entries[RULES + 3] = {
		[RULES] = { "rules", 0, 0, G_OPTION_ARG_FILENAME, &gate->rules_path, "Take rules from this file",
			    "FILE" },
		{ "baseline", 0, 0, G_OPTION_ARG_FILENAME, &gate->baseline_path,
		  "Excuse what this capture already showed", "CAPTURE" },
	};

	for (int rule = 0; rule < RULES; rule++) {
		const struct rule_kind *kind = &rule_kinds[rule];

		entries[rule] = (GOptionEntry){ kind->name,
						.arg = kind->placeholder ? G_OPTION_ARG_FILENAME : G_OPTION_ARG_NONE,
						kind->placeholder ? (void *)&gate->values[rule] : &gate->flags[rule],
						kind->help, kind->placeholder };
	}
	g_option_context_add_main_entries(context, entries, NULL);
}

static bool read_baseline(struct gate *gate, const struct selection *selection, GError **error)
{
	struct selection of_any_pid = *selection;

	of_any_pid.pid = 0;

	g_autoptr(report) report = report_select(capture_read(gate->baseline_path, error), &of_any_pid, error);

	if (!report) {
		g_prefix_error(error, "in the baseline, ");
		return false;
	}
	gate->baseline = baseline_create(report->capture, report->windows, &of_any_pid, gate->rules);
	return true;
}

bool gate_finish_options(struct gate *gate, struct view_options *view, GError **error)
{
	gate->rules = rules_create();
	if (gate->rules_path && !rules_file_read(gate->rules_path, gate, view, error))
		return false;
	for (int rule = 0; rule < RULES; rule++) {
		if (gate->flags[rule])
			gate->rules->limits[rule] = 0;
		if (gate->values[rule] &&
		    !rule_parse_limit(rule, gate->values[rule], &gate->rules->limits[rule], error)) {
			g_prefix_error(error, "--%s ", rule_kinds[rule].name);
			return false;
		}
	}
	if (!rules_have_any(gate->rules) && (gate->rules_path || gate->baseline_path))
		return fail(error, "%s has no rule to go with it: add one, such as max-growth or max-test-leak",
			    gate->rules_path ?: "--baseline");
	return view_options_finish(view, error) &&
	       (!gate->baseline_path || read_baseline(gate, &view->selection, error));
}

struct verdict *gate_judge(const struct gate *gate, const struct report *report)
{
	if (report->unselected)
		return verdict_of_nothing(gate->rules, report->unselected->message);
	return verdict_reach(report->capture, report->windows, report->selection, gate->rules, gate->baseline);
}
