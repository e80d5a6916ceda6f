/* heapdelta history */
#include "report/history.h"

#include <string.h>

#include "base/progress.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/output.h"

#define FORMATS "text, json or html"
#define MOST_READERS 8 /* each holds a whole capture */

static history_format *const writers[] = { history_text, history_json, history_html };

static const struct quantity quantities[] = {
	{ "min-leak", parse_size, "0", "0", "1T", "Take only more than this for a leak (0)", "SIZE" },
	{ NULL },
};

struct reading {
	const char *path;
	struct digest *digest;
	GError *error;
};

static void read_capture(void *data, void *selection)
{
	struct reading *reading = data;
	g_autoptr(report) report =
		report_select(capture_read(reading->path, &reading->error), selection, &reading->error);

	if (report)
		reading->digest = digest_create(reading->path, report->capture, report->windows);
	else if (!strstr(reading->error->message, reading->path))
		g_prefix_error(&reading->error, "in %s, ", reading->path);
}

static GPtrArray *read_all(char **paths, struct selection *selection, GError **error)
{
	G_GNUC_UNUSED g_autoptr(progress) progress = progress_begin("reading the captures");
	guint count = g_strv_length(paths);
	g_autofree struct reading *readings = g_new0(struct reading, count);
	g_autoptr(GPtrArray) digests = g_ptr_array_new_with_free_func((GDestroyNotify)digest_destroy);
	GThreadPool *pool =
		g_thread_pool_new(read_capture, selection, (int)MIN(g_get_num_processors(), MOST_READERS), false, NULL);

	for (guint i = 0; i < count; i++) {
		readings[i].path = paths[i];
		g_thread_pool_push(pool, &readings[i], NULL);
	}
	g_thread_pool_free(pool, false, true);
	for (guint i = 0; i < count; i++) {
		if (readings[i].digest)
			g_ptr_array_add(digests, readings[i].digest);
		else
			g_propagate_error(digests->len == i ? error : NULL, readings[i].error);
	}
	return digests->len == count ? g_steal_pointer(&digests) : NULL;
}

static bool make_history(char **argv, GError **error)
{
	g_autoptr(GOptionContext) context = g_option_context_new("CAPTURE...");
	g_autoptr(GPtrArray) texts = quantities_add(quantities, context);
	g_auto(view_options) view = { 0 };
	g_auto(output) output = { 0 };
	int64_t least_leak;

	g_option_context_set_summary(context, "Give the captures oldest first.");
	output_add_options(&output, context, FORMATS);
	view_options_add(&view, context);

	g_auto(GStrv) paths = options_parse(context, argv, error);

	if (!paths || !view_options_finish(&view, error) || !quantities_read(quantities, texts, &least_leak, error) ||
	    !view_options_spared(&view, output.path, error))
		return false;
	if (!*paths)
		return fail(error, "history needs captures: heapdelta history [OPTION...] CAPTURE...");
	for (char **path = paths; *path; path++)
		if (!output_spares(output.path, *path, error))
			return false;

	int format = output_format(&output, FORMATS, error);
	g_autoptr(GPtrArray) digests = format >= 0 ? read_all(paths, &view.selection, error) : NULL;
	FILE *out = digests ? output_open(&output, error) : NULL;

	if (!out)
		return false;

	g_autoptr(recurrences) found = recurrences_find(digests, least_leak);

	writers[format](found, &view.selection, out);
	return output_close(&output, out, error);
}

int command_history(char **argv)
{
	g_autoptr(GError) error = NULL;

	return make_history(argv, &error) ? 0 : error_report(error);
}
