/* heapdelta report */
#include "report/report.h"

#include "base/progress.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/output.h"

#define FORMATS "text, json, html, folded or pprof"

static report_format *const writers[] = { report_text, report_json, report_html, report_folded, report_pprof };

static bool make_report(char **argv, GError **error)
{
	g_autoptr(GOptionContext) context = g_option_context_new("CAPTURE");
	g_auto(view_options) view = { 0 };
	g_auto(output) output = { 0 };

	output_add_options(&output, context, FORMATS);
	view_options_add_window(&view, context);
	view_options_add(&view, context);

	g_auto(GStrv) paths = options_parse(context, argv, error);

	if (!paths || !view_options_finish(&view, error) || !view_options_spared(&view, output.path, error))
		return false;
	if (g_strv_length(paths) != 1)
		return fail(error, "report takes one capture: heapdelta report [OPTION...] CAPTURE");

	int format = output_spares(output.path, paths[0], error) ? output_format(&output, FORMATS, error) : -1;

	if (format >= 0 && writers[format] == report_pprof && !output.path && isatty(STDOUT_FILENO))
		return fail(error, "pprof is not text: give a file with -o");

	g_autoptr(progress) progress = progress_begin("reading the capture");
	g_autoptr(report) report =
		format >= 0 ? report_select(capture_read(paths[0], error), &view.selection, error) : NULL;
	FILE *out = report ? output_open(&output, error) : NULL;

	if (!out)
		return false;
	if (isatty(fileno(out)))
		g_clear_pointer(&progress, progress_end);
	writers[format](report, out);
	/* That format has no place for it. */
	if (writers[format] == report_folded && !report->capture->complete)
		say("these stacks are incomplete: the text report says why");
	return output_close(&output, out, error);
}

int command_report(char **argv)
{
	g_autoptr(GError) error = NULL;

	return make_report(argv, &error) ? 0 : error_report(error);
}
