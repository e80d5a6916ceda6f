/* A verdict for people. */
#include "base/text.h"
#include "base/units.h"
#include "report/judgement.h"

#define VIOLATIONS_IN_FULL 10
#define DOUBTS_SHOWN 10

static void print_violation(const struct claim *claim, bool in_full, FILE *out)
{
	g_autofree char *message = violation_message(claim);
	g_auto(GStrv) details = in_full ? violation_details(claim) : NULL;

	print_line(out, "FAILED --%s: %s.", rule_kinds[claim->rule].name, message);
	for (char **line = details; line && *line; line++)
		fprintf(out, "    %s\n", *line);
	if (in_full)
		fputc('\n', out);
}

void judgement_text(const struct judgement *judgement, FILE *out)
{
	const struct verdict *verdict = judgement->verdict;
	guint top = judgement->report->selection->top ? VIOLATIONS_IN_FULL : G_MAXUINT;

	for (guint i = 0; i < verdict->violations->len; i++)
		print_violation(g_ptr_array_index(verdict->violations, i), i < top, out);
	for (guint i = 0; i < MIN(verdict->doubts->len, DOUBTS_SHOWN); i++)
		print_line(out, "CANNOT PASS: %s.", g_array_index(verdict->doubts, struct doubt, i).message);
	if (verdict->doubts->len > DOUBTS_SHOWN)
		print_line(out, "There are %s more such causes, which `check --format json` lists.",
			   grouped(verdict->doubts->len - DOUBTS_SHOWN));
	for (int rule = 0; rule < RULES; rule++) {
		struct tally tally = judgement_tally(verdict, rule);

		if (rules_have(verdict->rules, rule) && !tally.broken && !tally.doubt)
			print_line(out, "PASSED --%s", rule_kinds[rule].name);
	}
	for (guint i = 0; i < verdict->notes->len; i++)
		print_line(out, "Note: %s.", (char *)g_ptr_array_index(verdict->notes, i));
	if (!judgement->follows_report)
		print_suppressions(judgement->report, out);
}
