/* A history as one page, with no script and nothing to fetch. Each row has a bar for each run. */
#include "base/text.h"
#include "base/units.h"
#include "report/frame_text.h"
#include "report/history.h"

#define PAGE_TOP 100
#define BAR_HEIGHT 28

static const char head[] =
	"<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
	"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
	"<meta name=\"viewport\" content=\"width=device-width\">\n<title>heapdelta history</title>\n<style>\n"
	":root { color-scheme: light dark; font: 15px/1.4 system-ui, sans-serif }\n"
	"body { margin: 2em } table { border-collapse: collapse }\n"
	"th, td { padding: .4em .8em; border-bottom: 1px solid #8884; text-align: left }\n"
	"td:nth-child(-n+2), th:nth-child(-n+2) { text-align: right; white-space: nowrap }\n"
	"code { overflow-wrap: anywhere } small { display: block; opacity: .75 }\n"
	"i { display: inline-block; width: 6px; min-height: 2px; margin-right: 1px; background: #999 }\n"
	".leak { background: #d43 } .first { background: #48d }\n"
	"</style>\n<h1>Leaks across runs</h1>\n";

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

	fprintf(out, "<tr><td>%s<td>%u of %u<td><code>%s</code><small>%s</small><td>", grouped(each->mean_bytes),
		each->leaking_runs, each->sightings->len, safe_name, safe_remark);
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
	fprintf(out, "<table>\n<tr><th>bytes a run<th>leaking runs<th>%s<th>kept in each run\n",
		of_tests ? "test" : "allocated under");
	for (guint i = 0; i < top; i++)
		print_row(found, g_ptr_array_index(list, i), of_tests, out);
	fputs("</table>\n", out);
	if (top < notable)
		fprintf(out, "<p>There are %s more, which <code>--top 0</code> shows.\n", grouped(notable - top));
}

void history_html(const struct recurrences *found, const struct selection *selection, FILE *out)
{
	fprintf(out,
		"%s<p>%s capture%s, with %s tests. A red bar is a leak, and a blue one the first test of a worker.\n",
		head, grouped(found->digests->len), plural(found->digests->len), grouped(found->tests->len));
	for (guint run = 0; run < found->digests->len; run++) {
		g_autofree char *path = printable_markup(history_run(found, run)->path);

		if (!history_run(found, run)->complete)
			fprintf(out, "<p><strong>Incomplete:</strong> <code>%s</code> lacks bytes or markers.\n", path);
	}
	print_table(found, found->tests, selection, out);
	print_table(found, found->sites, selection, out);
}
