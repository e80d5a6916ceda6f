/* heapdelta check */
#include <errno.h>

#include "base/progress.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/gate.h"
#include "cli/output.h"
#include "report/judgement.h"

#define FORMATS "text, json, junit or markdown"

static judgement_format *const writers[] = { judgement_text, judgement_json, judgement_junit, judgement_markdown };

/* It adds to the file, which may be one that is in use. */
static bool write_suppressions(const struct judgement *judgement, const char *path, GError **error)
{
	FILE *out = fopen(path, "ae");

	if (out)
		judgement_suppressions(judgement, out);
	return (out && !(ferror(out) | fclose(out))) ||
	       fail(error, "cannot write %s (%s): give --write-suppressions another path", path, g_strerror(errno));
}

static bool spares_inputs(const char *path, const char *capture, const struct gate *gate, GError **error)
{
	return output_spares(path, capture, error) && output_spares(path, gate->baseline_path, error) &&
	       output_spares(path, gate->rules_path, error);
}

static bool check(char **argv, int *status, GError **error)
{
	g_autoptr(GOptionContext) context = g_option_context_new("CAPTURE RULE...");
	g_auto(view_options) view = { 0 };
	g_auto(gate) gate = { 0 };
	g_auto(output) output = { 0 };
	g_autofree char *found_path = NULL;
	const GOptionEntry entries[] = {
		{ "write-suppressions", 0, 0, G_OPTION_ARG_FILENAME, &found_path,
		  "Add suppressions for what was found to this file", "FILE" },
		{ NULL },
	};

	gate_add_options(&gate, context);
	output_add_options(&output, context, FORMATS);
	g_option_context_add_main_entries(context, entries, NULL);
	view_options_add_window(&view, context);
	view_options_add(&view, context);

	g_auto(GStrv) paths = options_parse(context, argv, error);

	if (!paths || !gate_finish_options(&gate, &view, error))
		return false;
	if (g_strv_length(paths) != 1)
		return fail(error, "check takes one capture: heapdelta check CAPTURE RULE...");
	if (!rules_have_any(gate.rules))
		return fail(error, "check needs a rule, such as --max-growth 1M: `heapdelta check --help` lists them");
	if (!spares_inputs(output.path, paths[0], &gate, error) || !spares_inputs(found_path, paths[0], &gate, error) ||
	    !view_options_spared(&view, output.path, error))
		return false;

	int format = output_format(&output, FORMATS, error);
	g_autoptr(progress) progress = progress_begin("reading the capture");
	g_autoptr(report) report = format >= 0 ? report_create(capture_read(paths[0], error), &view.selection) : NULL;
	FILE *out = report ? output_open(&output, error) : NULL;

	if (!out)
		return false;

	g_autoptr(verdict) verdict = gate_judge(&gate, report);
	g_autofree char *sentence = judgement_sentence(verdict);
	struct judgement judgement = { report, verdict };

	g_clear_pointer(&progress, progress_end);
	writers[format](&judgement, out);
	*status = verdict_status(verdict);

	bool written =
		output_close(&output, out, error) && (!found_path || write_suppressions(&judgement, found_path, error));

	if (!written && *status != STATUS_BROKEN)
		return false;
	if (!written)
		error_report(*error);
	say("%s", sentence);
	return true;
}

int command_check(char **argv)
{
	g_autoptr(GError) error = NULL;
	int status = 0;

	return check(argv, &status, &error) ? status : error_report(error);
}
