/* A verdict as JUnit XML: a case for each test under --max-test-leak, for each other violation, and for each rule. */
#include "base/text.h"
#include "report/judgement.h"

struct suite {
	GString *cases;
	guint count, failures, errors;
};

/* `outcome` is "failure", "error", or NULL for a pass. */
static void add_case(struct suite *suite, enum rule rule, const char *name, const char *outcome, const char *message,
		     char **details)
{
	g_autofree char *safe_name = printable_markup(name);
	g_autofree char *safe_message = printable_markup(message ?: "");

	suite->count++;
	g_string_append_printf(suite->cases, "<testcase classname=\"heapdelta.%s\" name=\"%s\"%s>\n",
			       rule_kinds[rule].name, safe_name, outcome ? "" : "/");
	if (!outcome)
		return;
	/* Some viewers show only the attribute, and some only the text. */
	g_string_append_printf(suite->cases, "<%s type=\"%s\" message=\"%s\">%s\n", outcome, rule_kinds[rule].name,
			       safe_message, safe_message);
	for (; details && *details; details++) {
		g_autofree char *line = printable_markup(*details);

		g_string_append_printf(suite->cases, "%s\n", line);
	}
	g_string_append_printf(suite->cases, "</%s>\n</testcase>\n", outcome);
}

static void add_claim(struct suite *suite, const struct claim *claim)
{
	g_autofree char *message = claim->is_broken ? violation_message(claim) : NULL;
	g_auto(GStrv) details = claim->is_broken ? violation_details(claim) : NULL;
	/* No pid, so that the name is the same in each run. */
	g_autofree char *program = g_path_get_basename(claim->window->process->executable);
	g_autofree char *name = g_strjoin(" ", program, claim->type, NULL);

	suite->failures += claim->is_broken;
	add_case(suite, claim->rule, claim->rule == RULE_TEST_LEAK ? claim->test->id : name,
		 claim->is_broken ? "failure" : NULL, message, details);
}

void judgement_junit(const struct judgement *judgement, FILE *out)
{
	const struct verdict *verdict = judgement->verdict;
	g_autoptr(GString) cases = g_string_new(NULL);
	struct suite suite = { cases };

	for (int rule = 0; rule < RULES; rule++) {
		struct tally tally = judgement_tally(verdict, rule);

		if (!rules_have(verdict->rules, rule))
			continue;
		array_for_each(struct claim, claim, verdict->claims)
			if ((int)claim->rule == rule &&
			    (claim->is_broken || (rule == RULE_TEST_LEAK && claim->limit != NO_LIMIT && !tally.doubt)))
				add_claim(&suite, claim);
		suite.errors += tally.doubt != NULL;
		if (tally.doubt || (!tally.broken && rule != RULE_TEST_LEAK))
			add_case(&suite, rule, rule_kinds[rule].name, tally.doubt ? "error" : NULL, tally.doubt, NULL);
	}

	g_autofree char *counts = g_strdup_printf("name=\"heapdelta\" tests=\"%u\" failures=\"%u\" errors=\"%u\"",
						  suite.count, suite.failures, suite.errors);

	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites %s>\n<testsuite %s>\n%s</testsuite>\n</testsuites>\n",
		counts, counts, cases->str);
}
