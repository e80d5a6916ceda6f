/* heapdelta report */
#include "report/report.h"

#include <errno.h>
#include <sys/stat.h>

#include "cli/commands.h"
#include "cli/options.h"

static const struct format {
	const char *name;
	report_format *write;
} formats[] = {
	{ "text", report_text },
	{ "json", report_json },
};

static report_format *format_by_name(const char *name, GError **error)
{
	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
		if (!g_ascii_strcasecmp(name, formats[i].name))
			return formats[i].write;
	set_error(error, "there is no format '%s': use text or json", name);
	return NULL;
}

static bool is_same_file(const char *a, const char *b)
{
	struct stat first, second;

	return !stat(a, &first) && !stat(b, &second) && first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

static bool write_report(const struct report *report, report_format *format, const char *path, GError **error)
{
	FILE *out = path && g_strcmp0(path, "-") != 0 ? fopen(path, "we") : stdout;

	if (out)
		format(report, out);
	if (!out || ferror(out) | fclose(out))
		return fail(error, "cannot write %s (%s): choose another place with -o", path ?: "the report",
			    g_strerror(errno));
	return true;
}

static bool make_report(char **argv, GError **error)
{
	g_autoptr(GOptionContext) context = g_option_context_new("CAPTURE");
	g_auto(view_options) view = { 0 };
	g_autofree char *format_name = NULL;
	g_autofree char *output = NULL;
	const GOptionEntry entries[] = {
		{ "format", 0, 0, G_OPTION_ARG_FILENAME, &format_name, "text, the default, or json", "FORMAT" },
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "Write here, not to standard output", "FILE" },
		{ "from", 0, 0, G_OPTION_ARG_FILENAME, &view.selection.from, "Begin the window at LABEL, LABEL#N or #N",
		  "MARKER" },
		{ "to", 0, 0, G_OPTION_ARG_FILENAME, &view.selection.to, "End the window there", "MARKER" },
		{ "pid", 0, 0, G_OPTION_ARG_INT, &view.selection.pid, "Show this process alone", "PID" },
		{ NULL },
	};

	g_option_context_add_main_entries(context, entries, NULL);
	view_options_add(&view, context);

	g_auto(GStrv) paths = options_parse(context, argv, error);

	if (!paths || !view_options_finish(&view, error))
		return false;
	if (g_strv_length(paths) != 1)
		return fail(error, "report takes one capture: heapdelta report [OPTION...] CAPTURE");
	if (output && is_same_file(output, paths[0]))
		return fail(error, "-o %s would overwrite the capture: choose another name", output);

	report_format *format = format_by_name(format_name ?: "text", error);
	g_autoptr(report) report = format ? report_open(paths[0], &view.selection, error) : NULL;

	return report && write_report(report, format, output, error);
}

int command_report(char **argv)
{
	g_autoptr(GError) error = NULL;

	return make_report(argv, &error) ? 0 : error_report(error);
}
