/* A history as one page, where each row has a bar for each run. page/history.js adds the charts. */
#include "base/text.h"
#include "base/units.h"
#include "report/frame_text.h"
#include "report/history.h"
#include "report/html_shell.h"

#define PAGE_TOP 100
#define BAR_HEIGHT 28

static void print_bars(const struct recurrences *found, const struct recurrence *each, FILE *out)
{
	int64_t most = 1;

	array_for_each(struct sighting, sighting, each->sightings)
		most = MAX(most, sighting->kept_bytes);
	array_for_each(struct sighting, sighting, each->sightings) {
		g_autofree char *path = printable_markup(history_run(found, sighting->run)->path);

		fprintf(out, "<i class=\"%s\" style=\"height:%dpx\" title=\"%s: %s bytes\"></i>",
			sighting->leaked_bytes ? "leak" :
			sighting->is_first     ? "first" :
						 "",
			(int)(BAR_HEIGHT * (double)MAX(sighting->kept_bytes, 0) / (double)most), path,
			grouped(sighting->kept_bytes));
	}
}

static void print_row(const struct recurrences *found, const struct recurrence *each, bool is_test, FILE *out)
{
	g_autofree char *where = each->frame && each->leaking_runs ? frame_text(each->frame) : NULL;
	g_autofree char *habit = habit_text(found, each);
	g_autofree char *remark = g_strjoin(", under ", habit, is_test ? where : NULL, NULL);
	g_autofree char *safe_name = printable_markup(is_test || !where ? each->name : where);
	g_autofree char *safe_remark = printable_markup(remark);

	fprintf(out, "<tr><td class=\"number\">%s<td class=\"number\">%u of %u<td><code>%s</code><small>%s</small><td>",
		grouped(each->mean_bytes), each->leaking_runs, each->sightings->len, safe_name, safe_remark);
	print_bars(found, each, out);
	fputc('\n', out);
}

static void print_table(const struct recurrences *found, const GPtrArray *list, const struct selection *selection,
			FILE *out)
{
	guint notable = history_notable(list), top = report_top(selection, PAGE_TOP, notable);
	bool of_tests = list == found->tests;

	fprintf(out, "<h2>%s</h2>\n", of_tests ? "Tests" : "Lines");
	if (!top) {
		fputs("<p>None leaked.\n", out);
		return;
	}
	fprintf(out,
		"<table>\n<tr><th class=\"number\">bytes a run<th class=\"number\">leaking runs<th>%s<th>kept in each run\n",
		of_tests ? "test" : "allocated under");
	for (guint i = 0; i < top; i++)
		print_row(found, g_ptr_array_index(list, i), of_tests, out);
	fputs("</table>\n", out);
	if (top < notable)
		fprintf(out, "<p>There are %s more, which <code>--top 0</code> shows.\n", grouped(notable - top));
}

static json_t *leak_json(const struct recurrences *found, const struct recurrence *each, bool is_test)
{
	g_autofree char *where = each->frame ? frame_text(each->frame) : g_strdup(each->name);
	json_t *values = json_array(), *path = json_pack("[o]", shown_json(where));

	for (guint run = 0; run < found->digests->len; run++)
		json_array_append_new(values, json_null());
	array_for_each(struct sighting, sighting, each->sightings)
		json_array_set_new(values, sighting->run, json_integer(sighting->kept_bytes));
	if (is_test)
		json_array_append_new(path, shown_json(each->name));
	return json_pack("{so so so sI}", "label", shown_json(is_test ? each->name : where), "values", values, "path",
			 path, "bytes", (json_int_t)each->mean_bytes);
}

/* Of the tests, or without any, of the lines. */
static json_t *charts_json(const struct recurrences *found)
{
	const GPtrArray *list = found->tests->len ? found->tests : found->sites;
	json_t *runs = json_array(), *leaks = json_array();

	for (guint run = 0; run < found->digests->len; run++)
		json_array_append_new(runs, shown_json(history_run(found, run)->path));
	for (guint i = 0; i < list->len; i++)
		if (((struct recurrence *)list->pdata[i])->leaking_runs)
			json_array_append_new(leaks, leak_json(found, list->pdata[i], list == found->tests));
	return json_pack("{so so}", "runs", runs, "leaks", leaks);
}

void history_html(const struct recurrences *found, const struct selection *selection, FILE *out)
{
	html_begin("heapdelta history", out);
	fprintf(out,
		"<h1>Leaks across runs</h1>\n<p>%s capture%s, with %s tests. A red bar is a leak, and a blue one the first test of a worker.\n",
		grouped(found->digests->len), plural(found->digests->len), grouped(found->tests->len));
	for (guint run = 0; run < found->digests->len; run++) {
		g_autofree char *path = printable_markup(history_run(found, run)->path);

		if (!history_run(found, run)->complete)
			fprintf(out,
				"<p class=\"warning incomplete\">Incomplete: <code>%s</code> lacks bytes or markers.\n",
				path);
	}
	print_table(found, found->tests, selection, out);
	print_table(found, found->sites, selection, out);
	fputs("<div id=\"charts\"></div>\n", out);
	html_end(charts_json(found), out);
}
