/* A verdict for a job's summary or a comment. All that comes from the target stands in code, where it is only text. */
#include <string.h>

#include "base/text.h"
#include "base/transcript.h"
#include "base/units.h"
#include "report/judgement.h"

#define MOST_SHOWN 50 /* GitHub takes a summary of up to 1 MiB */

/* In a span whose ends are longer than any run of backticks in it. */
static void print_item(const char *text, FILE *out)
{
	g_autoptr(GString) ticks = g_string_new("`");

	while (strstr(text, ticks->str))
		g_string_append_c(ticks, '`');
	print_line(out, "- %s %s %s", ticks->str, text, ticks->str);
}

static void print_table(const struct verdict *verdict, FILE *out)
{
	fputs("\n| rule | result |\n| --- | --- |\n", out);
	for (int rule = 0; rule < RULES; rule++) {
		struct tally tally = judgement_tally(verdict, rule);

		if (tally.broken)
			fprintf(out, "| `--%s` | **%s violation%s** |\n", rule_kinds[rule].name, grouped(tally.broken),
				plural(tally.broken));
		else if (rules_have(verdict->rules, rule))
			fprintf(out, "| `--%s` | %s |\n", rule_kinds[rule].name,
				tally.doubt ? "**cannot pass**" : "passed");
	}
}

/* An indented block has no end that its text could supply. */
static void print_violation(const struct claim *claim, FILE *out)
{
	g_autofree char *message = violation_message(claim);
	g_auto(GStrv) details = violation_details(claim);

	fprintf(out, "\n### `--%s`\n\n", rule_kinds[claim->rule].name);
	print_line(out, "    %s.", message);
	for (char **line = details; *line; line++)
		fprintf(out, "%s    %s\n", line == details ? "\n" : "", *line);
}

static void print_list(const char *heading, char **items, guint count, FILE *out)
{
	if (count)
		fprintf(out, "\n### %s\n\n", heading);
	for (guint i = 0; i < MIN(count, MOST_SHOWN); i++)
		print_item(items[i], out);
	if (count > MOST_SHOWN)
		fprintf(out, "- and %s more\n", grouped(count - MOST_SHOWN));
}

void judgement_markdown(const struct judgement *judgement, FILE *out)
{
	const struct verdict *verdict = judgement->verdict;
	guint violations = verdict->violations->len;
	g_autoptr(GPtrArray) doubts = g_ptr_array_new();
	struct transcript transcript;

	fprintf(out, "## heapdelta: %s\n",
		violations	     ? "a rule is broken" :
		verdict->doubts->len ? "too little was seen to pass" :
				       "no rule is broken");
	print_table(verdict, out);
	for (guint i = 0; i < MIN(violations, MOST_SHOWN); i++)
		print_violation(g_ptr_array_index(verdict->violations, i), out);
	if (violations > MOST_SHOWN)
		fprintf(out, "\nThere are %s more violations, which `heapdelta check` lists.\n",
			grouped(violations - MOST_SHOWN));
	array_for_each(struct doubt, doubt, verdict->doubts)
		g_ptr_array_add(doubts, doubt->message);
	print_list("What was not seen", (char **)doubts->pdata, doubts->len, out);
	print_list("Notes", (char **)verdict->notes->pdata, verdict->notes->len, out);
	print_suppressions(judgement->report, transcript_begin(&transcript));

	g_auto(GStrv) suppressions = transcript_end(&transcript);

	print_list("Suppressions", suppressions, g_strv_length(suppressions), out);
}
