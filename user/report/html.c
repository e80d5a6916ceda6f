/* The report as one page. page/report.js draws it. */
#include "base/text.h"
#include "base/transcript.h"
#include "base/units.h"
#include "report/html_process.h"
#include "report/html_shell.h"
#include "report/html_tree.h"
#include "report/report.h"

#define PROCESSES_TOP 20
#define WARNINGS_TOP 8
#define NODES 40000 /* for all the processes */

static void add_warning(json_t *array, bool incomplete, char *text)
{
	json_array_append_new(array, json_pack("{so sb}", "text", shown_json_take(text), "incomplete", incomplete));
}

static void add_warnings(json_t *array, const struct capture *capture, bool incomplete)
{
	guint count = 0;

	array_for_each(struct warning, warning, capture->warnings)
		if (warning->incomplete == incomplete && count++ < WARNINGS_TOP)
			add_warning(array, incomplete,
				    g_strdup_printf("%s %s.", incomplete ? "This report is incomplete:" : "Note:",
						    warning->message));
	if (count > WARNINGS_TOP)
		add_warning(array, incomplete,
			    g_strdup_printf("There are %s more like these, which `report --format json` lists.",
					    grouped(count - WARNINGS_TOP)));
}

static json_t *all_warnings_json(const struct report *report)
{
	json_t *array = json_array();
	int64_t rate = report->capture->method.sample_bytes;

	add_warnings(array, report->capture, true);
	if (rate)
		add_warning(
			array, false,
			g_strdup_printf(
				"These are estimates: small blocks were sampled, about one for each %s bytes. ± is the 95 %% interval, and a peak reads high.",
				grouped(rate)));
	add_warnings(array, report->capture, false);
	for (guint i = 0; i < report->selection->suppressions->len; i++)
		if (report_suppressed(report, i).is_used) {
			add_warning(array, false,
				    g_strdup("Some stacks are suppressed. The text at the end says which."));
			break;
		}
	return array;
}

static void print_text_report(const struct report *report, FILE *out)
{
	struct transcript transcript;

	report_text(report, transcript_begin(&transcript));

	g_auto(GStrv) lines = transcript_end(&transcript);

	fputs("<h2>As text, for a bug report</h2>\n<details><summary>Show</summary><pre id=\"text\">", out);
	for (char **line = lines; *line; line++) {
		g_autofree char *safe = g_markup_escape_text(*line, -1);

		fprintf(out, "%s\n", safe);
	}
	fputs("</pre></details>\n", out);
}

void report_html(const struct report *report, FILE *out)
{
	g_autoptr(GArray) standings = standings_measure(report->windows);
	guint top = report->selection->top ? MIN(standings->len, PROCESSES_TOP) : standings->len;
	struct names *names = names_create();
	json_t *processes = json_array();
	double changes = 1;
	int64_t rest = 0;

	standings_rank(standings);
	for (guint i = 0; i < standings->len; i++) {
		const struct standing *standing = &g_array_index(standings, struct standing, i);

		changes += i < top ? standing->window->process->changes->len : 0;
		rest += i < top ? 0 : standing->whole->figures.kept_bytes;
	}
	for (guint i = 0; i < top; i++) {
		const struct standing *standing = &g_array_index(standings, struct standing, i);
		guint budget = (guint)(NODES * (double)standing->window->process->changes->len / changes) + NODES / 100;
		json_t *process = html_process_json(standing);

		json_object_set_new(process, "tree", tree_json(standing->window, names, budget));
		json_array_append_new(processes, process);
	}
	html_begin("heapdelta report", out);
	fputs("<header></header>\n<main></main>\n", out);
	print_text_report(report, out);
	html_end(json_pack("{so so so so?}", "warnings", all_warnings_json(report), "processes", processes, "names",
			   names_finish(names), "others",
			   top < standings->len ? json_sprintf("%s more processes kept %s bytes; --top 0 shows all.",
							       grouped(standings->len - top), grouped(rest)) :
						  NULL),
		 out);
}
