#include "analysis/verdict.h"

#include <string.h>

#include "analysis/growth.h"
#include "base/lines.h"
#include "base/text.h"
#include "base/units.h"

struct hearing {
	struct verdict *verdict;
	const struct capture *capture;
	const GPtrArray *windows;
	enum rule rule;
};

#define doubt(hearing, ...)                            \
	g_array_append_val((hearing)->verdict->doubts, \
			   ((struct doubt){ (hearing)->rule, g_strdup_printf(__VA_ARGS__) }))
#define note(hearing, ...) g_ptr_array_add((hearing)->verdict->notes, g_strdup_printf(__VA_ARGS__))

#define for_each_claim(claim, hearing)                                  \
	array_for_each(struct claim, claim, (hearing)->verdict->claims) \
		if (claim->rule == (hearing)->rule)

static void doubt_by_warnings(const struct hearing *hearing)
{
	array_for_each(struct warning, warning, hearing->capture->warnings) {
		bool matters =
			!strcmp(warning->code, "marker-unfired") || !strcmp(warning->code, "pack-unmatched") ||
			(!strcmp(warning->code, "handles-late") && rules_have(hearing->verdict->rules, RULE_HANDLES));

		if (warning->incomplete || matters)
			doubt(hearing, "%s", warning->message);
	}
	if (!hearing->windows->len)
		doubt(hearing, "no process was traced");
}

/* A timer or a shell marks every process, however short its life. */
static bool is_marked_from_outside(const struct rounds *rounds)
{
	return !g_strcmp0(rounds->source, "timer") || !g_strcmp0(rounds->source, "shell");
}

static void review_rounds(const struct hearing *hearing, guint judged)
{
	guint earlier = hearing->verdict->doubts->len, unmarked = 0;

	for (guint i = 0; i < hearing->windows->len; i++) {
		const struct window *window = g_ptr_array_index(hearing->windows, i);
		g_autoptr(rounds) rounds = rounds_find(window);
		g_autofree char *sources = rounds_sources_text(rounds);
		guint count = rounds_count(rounds);

		if (rounds->is_guess)
			doubt(hearing, "pid %d has markers from %s: choose those that make rounds with --rounds",
			      window->process->pid, sources);
		else if (count < STEADY_ROUNDS && rounds->markers->len && !(judged && is_marked_from_outside(rounds)))
			doubt(hearing,
			      "pid %d has %u round%s in its window, and --no-steady-growth needs %d: run more of them",
			      window->process->pid, count, plural(count), STEADY_ROUNDS);
		else
			unmarked += count < STEADY_ROUNDS;
	}
	if (!judged && hearing->verdict->doubts->len == earlier)
		doubt(hearing,
		      "no process has rounds, and --no-steady-growth needs %d: mark them with --mark-after SYMBOL, --every TIME, HEAPDELTA_MARK or heapdelta.h, and check --rounds",
		      STEADY_ROUNDS);
	else if (judged && unmarked)
		note(hearing, "%s process(es) without enough rounds were not judged for steady growth",
		     grouped(unmarked));
	for_each_claim(claim, hearing) {
		g_autoptr(rounds) rounds = rounds_find(claim->window);
		g_autoptr(growth) growth =
			claim->amount || claim->excused ? NULL : growth_find(claim->window, rounds, true);

		if (growth)
			note(hearing,
			     "pid %d grows by about %s bytes a round, though on no one stack in every round: see its report, or raise --warmup",
			     claim->window->process->pid, grouped(growth->bytes_per_round));
	}
}

static void review_tests(const struct hearing *hearing)
{
	guint whole = 0, partial = 0, unlimited = 0;

	for_each_claim(claim, hearing) {
		unlimited += claim->limit == NO_LIMIT;
		whole += claim->limit != NO_LIMIT && !claim->test->is_partial;
		partial += claim->limit != NO_LIMIT && claim->test->is_partial;
	}
	if (!whole && unlimited)
		doubt(hearing, "no test that was seen has a limit: check the patterns, or add a max-test-leak for all");
	else if (!whole)
		doubt(hearing,
		      "no test was seen whole in the window, so --max-test-leak has nothing to judge: trace pytest on Python 3.9 or later, with more tests in each worker than --warmup");
	else if (partial)
		note(hearing, "%s test(s) were seen only in part, and are judged by that part", grouped(partial));
	array_for_each(struct test_limit, limit, hearing->verdict->rules->test_limits) {
		bool is_used = false;

		for_each_claim(claim, hearing)
			is_used = is_used || glob_matches(limit->glob, claim->test->id);
		if (!is_used)
			note(hearing, "the limit at %s matched no test", limit->place);
	}
}

static void review_handles(const struct hearing *hearing)
{
	for_each_claim(claim, hearing)
		if (claim->type)
			return;
	note(hearing, "no handle was made in the window");
}

static void review(const struct hearing *hearing, guint judged)
{
	guint unsure = 0;

	if (hearing->rule == RULE_STEADY)
		review_rounds(hearing, judged);
	else if (hearing->rule == RULE_TEST_LEAK)
		review_tests(hearing);
	else if (!judged && hearing->windows->len)
		doubt(hearing, "the window is empty, so --%s has nothing to judge: check --from and --to",
		      rule_kinds[hearing->rule].name);
	else if (hearing->rule == RULE_HANDLES)
		review_handles(hearing);
	for_each_claim(claim, hearing)
		unsure += !claim->is_broken && claim->limit != NO_LIMIT && claim->amount > claim->limit;
	if (unsure)
		note(hearing,
		     "%s estimate(s) are over the limit of --%s, but by less than their error: a lower --sample would tell",
		     grouped(unsure), rule_kinds[hearing->rule].name);
}

static void judge(const struct hearing *hearing, const struct baseline *baseline)
{
	GArray *claims = hearing->verdict->claims;
	guint earlier = claims->len;
	int64_t excused = 0;

	for (guint i = 0; i < hearing->windows->len; i++)
		claims_add(claims, hearing->rule, g_ptr_array_index(hearing->windows, i), false);
	for_each_claim(claim, hearing) {
		claim->limit = rules_limit(hearing->verdict->rules, claim->rule,
					   claim->rule == RULE_TEST_LEAK ? claim->test->id : NULL);

		bool was_over = claim->limit != NO_LIMIT && claim_least(claim) > claim->limit;

		if (was_over && baseline)
			baseline_excuse(baseline, claim);
		claim->is_broken = was_over && claim_least(claim) > claim->limit;
		excused += was_over && !claim->is_broken;
	}
	if (excused)
		note(hearing, "the baseline excused %s violation%s of --%s", grouped(excused), plural(excused),
		     rule_kinds[hearing->rule].name);
	review(hearing, claims->len - earlier);
}

static int worst_first(const void *first, const void *second)
{
	const struct claim *a = *(struct claim *const *)first, *b = *(struct claim *const *)second;

	return compare(a->rule, b->rule) ?: compare(b->amount, a->amount);
}

static void doubt_clear(void *doubt)
{
	g_free(((struct doubt *)doubt)->message);
}

static struct verdict *verdict_create(const struct rules *rules)
{
	struct verdict *verdict = g_new(struct verdict, 1);

	*verdict =
		(struct verdict){ rules, claims_new(), g_ptr_array_new(), array_new(sizeof(struct doubt), doubt_clear),
				  g_ptr_array_new_with_free_func(g_free) };
	return verdict;
}

struct verdict *verdict_of_nothing(const struct rules *rules, const char *reason)
{
	struct hearing hearing = { verdict_create(rules), .rule = RULES };

	doubt(&hearing, "%s", reason);
	return hearing.verdict;
}

struct verdict *verdict_reach(const struct capture *capture, const GPtrArray *windows,
			      const struct selection *selection, const struct rules *rules,
			      const struct baseline *baseline)
{
	struct verdict *verdict = verdict_create(rules);
	struct hearing hearing = { verdict, capture, windows, RULES };

	doubt_by_warnings(&hearing);
	if (windows->len < capture->processes->len && !selection->pid)
		note(&hearing, "%s process(es) lack the window's markers or the warm-up's rounds, and were not judged",
		     grouped(capture->processes->len - windows->len));
	for (hearing.rule = 0; hearing.rule < RULES; hearing.rule++) {
		g_autofree char *obstacle = rules_obstacle(rules, hearing.rule, &capture->method, &selection->families);

		if (!rules_have(rules, hearing.rule))
			continue;
		if (obstacle)
			doubt(&hearing, "%s", obstacle);
		else if (hearing.rule == RULE_THREADS && !capture->has_threads)
			doubt(&hearing, "the capture is from a heapdelta that did not record threads: trace again");
		else
			judge(&hearing, baseline);
	}
	array_for_each(struct claim, claim, verdict->claims)
		if (claim->is_broken)
			g_ptr_array_add(verdict->violations, claim);
	g_ptr_array_sort(verdict->violations, worst_first);
	return verdict;
}

void verdict_destroy(struct verdict *verdict)
{
	g_ptr_array_unref(verdict->violations);
	g_array_unref(verdict->claims);
	g_array_unref(verdict->doubts);
	g_ptr_array_unref(verdict->notes);
	g_free(verdict);
}

int verdict_status(const struct verdict *verdict)
{
	return verdict->violations->len ? STATUS_BROKEN : verdict->doubts->len ? STATUS_FAILED : 0;
}
