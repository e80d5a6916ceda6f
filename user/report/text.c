/* The report for people: what is wrong with the evidence, then which processes matter, then each of those. */
#include "base/text.h"
#include "base/sums.h"
#include "base/units.h"
#include "report/process_text.h"
#include "report/report.h"

#define TABLE_TOP 10
#define COMMAND_IN_TABLE 70
#define WARNINGS_OF_A_KIND 3

static const struct process *process_at(const GArray *standings, guint index)
{
	return g_array_index(standings, struct standing, index).window->process;
}

/* One pid, through its execs. Of a mere launcher, such as env or a script, a line is enough. */
static void print_chain(const GArray *standings, FILE *out)
{
	for (guint i = 0; i < standings->len; i++) {
		const struct standing *standing = &g_array_index(standings, struct standing, i);
		const struct process *process = process_at(standings, i);
		g_autofree char *command = g_strjoinv(" ", process->command);

		if (i)
			fputc('\n', out);
		if (i + 1 < standings->len && process->markers->len == 2)
			print_line(out, "%.*s (pid %d) kept %s bytes until its exec.", LONGEST_COMMAND, command,
				   process->pid, grouped(standing->whole->figures.kept_bytes));
		else
			process_text(standing, out);
	}
}

static void print_table(const GArray *standings, guint rows, FILE *out)
{
	int64_t rest = 0;

	print_line(out, "%14s  %14s  %8s  %s", "bytes a round", "bytes kept", "pid", "command");
	for (guint i = 0; i < standings->len; i++) {
		const struct standing *standing = &g_array_index(standings, struct standing, i);
		g_autofree char *command = g_strjoinv(" ", process_at(standings, i)->command);
		int64_t error = span_error(standing->window, standing->whole->figures.kept_sampled);
		g_autofree char *spread = error ? g_strdup_printf("(+/- %s) ", grouped(error)) : g_strdup("");

		if (i < rows)
			print_line(out, "%14s  %14s  %8d  %s%.*s",
				   standing->growth ? grouped(standing->growth->bytes_per_round) : "-",
				   grouped(standing->whole->figures.kept_bytes), process_at(standings, i)->pid, spread,
				   COMMAND_IN_TABLE, command);
		else
			rest += standing->whole->figures.kept_bytes;
	}
	if (rows < standings->len)
		print_line(out, "%14s  %14s  %8s  in %s more (--top 0 shows all, and --pid one)", "", grouped(rest), "",
			   grouped(standings->len - rows));
}

static void print_ranked(GArray *standings, const struct selection *selection, FILE *out)
{
	bool has_tests = false;

	array_for_each(struct standing, standing, standings)
		has_tests |= standing->window->tests->len;
	standings_rank(standings);
	print_line(out, "%s processes:", grouped(standings->len));
	fputc('\n', out);
	print_table(standings, report_top(selection, TABLE_TOP, standings->len), out);
	for (guint i = 0; i < standings->len; i++) {
		const struct standing *standing = &g_array_index(standings, struct standing, i);
		bool is_idle = i && !standing->whole->sites->len && !process_has_handles(standing->window->process) &&
			       !standing->window->process->pool_peaks->len;
		/* Beside a suite's workers, the rest is pytest's controller and helpers. */
		bool is_aside = has_tests && selection->top == TOP_DEFAULT && !standing->growth;

		if (!standing->window->tests->len &&
		    (i >= report_top(selection, TEXT_TOP, standings->len) || is_idle || is_aside))
			continue;
		fputc('\n', out);
		process_text(standing, out);
	}
}

static void print_warnings(const struct capture *capture, bool incomplete, FILE *out)
{
	const char *lead = incomplete ? "This report is incomplete:" : "Note:";
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	guint unsaid = 0;

	array_for_each(struct warning, warning, capture->warnings) {
		if (warning->incomplete != incomplete)
			continue;
		if (sum_add(seen, warning->code, 1) <= WARNINGS_OF_A_KIND)
			print_line(out, "%s %s.", lead, warning->message);
		else
			unsaid++;
	}
	if (unsaid)
		print_line(out, "%s there are %s more like these, which `report --format json` lists.", lead,
			   grouped(unsaid));
}

void print_suppressions(const struct report *report, FILE *out)
{
	for (guint i = 0; i < report->selection->suppressions->len; i++) {
		const struct suppression *line = &g_array_index(report->selection->suppressions, struct suppression, i);
		struct suppressed sum = report_suppressed(report, i);
		g_autofree char *handles = g_strdup_printf(" and %s handle%s or thread%s", grouped(sum.handles),
							   plural(sum.handles), plural(sum.handles));

		if (sum.is_used)
			print_line(out, "Suppressed: %s kept bytes%s, by %s (%s)", grouped(sum.kept_bytes),
				   sum.handles ? handles : "", line->text, line->place);
		else
			print_line(out, "Unused suppression: %s (%s)", line->text, line->place);
	}
}

void report_text(const struct report *report, FILE *out)
{
	g_autoptr(GArray) standings = standings_measure(report->windows);
	bool one_pid = true;

	for (guint i = 1; i < standings->len; i++)
		one_pid &= process_at(standings, i)->pid == process_at(standings, 0)->pid;
	print_warnings(report->capture, true, out);
	if (!report->capture->complete)
		fputc('\n', out);
	if (!standings->len)
		print_line(out, "No process was traced.");
	else if (one_pid)
		print_chain(standings, out);
	else
		print_ranked(standings, g_array_index(standings, struct standing, 0).window->selection, out);
	if (report->capture->method.sample_bytes)
		print_line(
			out,
			"Note: small blocks were sampled, about one for each %s bytes. +/- is the 95 %% interval, and a peak reads high.",
			grouped(report->capture->method.sample_bytes));
	if (!method_counts(&report->capture->method, &report->selection->families))
		print_line(out, "Note: --no-heap was given, so no bytes were counted outside pools.");
	print_suppressions(report, out);
	print_warnings(report->capture, false, out);
}
