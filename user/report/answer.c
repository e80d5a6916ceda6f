#include "report/answer.h"

#include <string.h>

#include "analysis/families.h"
#include "analysis/series.h"
#include "analysis/suite.h"
#include "base/units.h"
#include "report/frame_text.h"
#include "report/json_parts.h"
#include "report/judgement.h"
#include "report/page.h"

#define SERIES_TOP 100
#define FRAMES_TOP 40

json_t *answer_refusal(const char *reason)
{
	return json_pack("{si s[o]}", "status", STATUS_FAILED, "lines", text_json(reason));
}

static void append_lines(json_t *lines, GStrv more)
{
	for (char **line = more; *line; line++)
		json_array_append_new(lines, text_json(*line));
	g_strfreev(more);
}

/* Adds what broke the rule, or else what keeps it from passing. Returns the status. */
static int judge(struct window *window, enum rule rule, int64_t limit, json_t *answer)
{
	g_autoptr(rules) rules = rules_create();
	g_autoptr(GPtrArray) windows = g_ptr_array_new();
	struct selection selection = *window->selection;

	rules->limits[rule] = limit;
	selection.families = window->families;
	g_ptr_array_add(windows, window);

	g_autoptr(verdict) verdict = verdict_reach(window->capture, windows, &selection, rules, NULL);
	json_t *lines = json_array();

	if (verdict->violations->len) {
		const struct claim *claim = g_ptr_array_index(verdict->violations, 0);

		json_object_set_new(answer, "amount",
				    text_json(spell_estimate(claim->amount, claim_error(claim)).text));
		json_object_set_new(
			answer, "family",
			text_json(window->families.is_default ? NULL : family_name(window->families.names[0])));
		append_lines(lines, violation_evidence(claim));
	}
	array_for_each(struct doubt, doubt, verdict->doubts)
		if (!verdict->violations->len)
			json_array_append_new(lines, text_json(doubt->message));
	json_object_set_new(answer, "lines", lines);
	json_object_set_new(answer, "status", json_integer(verdict_status(verdict)));
	return verdict_status(verdict);
}

static void make_one_test(struct window *window)
{
	g_array_set_size(window->tests, 0);
	g_array_append_val(window->tests, ((struct test){ g_strdup("it"), window->from, window->to }));
}

/* A pool is judged apart, since its bytes may or may not be the heap's too. */
static void judge_each_family(struct window *window, enum rule rule, int64_t limit, json_t *answer)
{
	if (rule == RULE_TEST_LEAK)
		make_one_test(window);
	if (judge(window, rule, limit, answer))
		return;
	array_for_each(struct pool, pool, window->process->pools) {
		g_autoptr(window) own = window_of_family(window, pool->family);
		g_autofree char *loss =
			g_strdup_printf("some calls of the pool %s were not seen", family_name(pool->family));

		if (rule == RULE_TEST_LEAK)
			make_one_test(own);
		if (judge(own, rule, limit, answer))
			return;
		if (pool->lost) {
			json_object_update_new(answer, answer_refusal(loss));
			return;
		}
	}
}

struct graph {
	uint64_t site;
	const GArray *steps;
	int64_t growth, motion;
};

static int steepest_first(const void *first, const void *second)
{
	const struct graph *a = first, *b = second;

	return compare(b->growth, a->growth) ?: compare(b->motion, a->motion) ?: compare(a->site, b->site);
}

/* At each marker, from 0 at the first. */
static json_t *totals_json(const struct graph *first, const struct graph *past, guint rounds)
{
	g_autofree int64_t *deltas = g_new0(int64_t, rounds + 1);
	json_t *totals = json_array();
	int64_t total = 0;

	for (const struct graph *graph = first; graph < past; graph++)
		array_for_each(struct round_step, step, graph->steps)
			deltas[step->round + 1] += step->bytes;
	for (guint i = 0; i <= rounds; i++)
		json_array_append_new(totals, json_integer(total += deltas[i]));
	return totals;
}

static json_t *graph_json(const struct window *window, const struct graph *graph, guint rounds)
{
	const struct stack *stack = site_stack(window, graph->site);
	g_autofree char *where = frame_text(origin_of(window->origins, stack)->frame);
	g_autofree char *name = g_strdup_printf("%s: %s", family_name(graph->site >> STACK_BITS), where);
	g_autoptr(GPtrArray) frames = stack_frames(stack);
	json_t *lines = json_array();

	for (guint i = 0; i < MIN(frames->len, origin_of(window->origins, stack)->position + FRAMES_TOP); i++) {
		g_autofree char *frame = frame_text(g_ptr_array_index(frames, i));

		json_array_append_new(lines, text_json(frame));
	}
	return json_pack("{so so so}", "name", text_json(name), "frames", lines, "totals",
			 totals_json(graph, graph + 1, rounds));
}

static void add_graphs(json_t *array, const struct window *window)
{
	g_autoptr(rounds) rounds = rounds_find(window);
	g_autoptr(series) series = series_collect(window, rounds);
	g_autoptr(GList) sites = series_site_ids(series);
	g_autoptr(GArray) graphs = array_new(sizeof(struct graph), NULL);

	for (const GList *site = sites; site; site = site->next) {
		struct graph graph = { GPOINTER_TO_SIZE(site->data), g_hash_table_lookup(series->sites, site->data) };

		array_for_each(struct round_step, step, graph.steps) {
			graph.growth += step->bytes;
			graph.motion += ABS(step->bytes);
		}
		if (graph.motion)
			g_array_append_val(graphs, graph);
	}
	g_array_sort(graphs, steepest_first);

	const struct graph *all = (struct graph *)graphs->data;

	for (guint i = 0; i < MIN(graphs->len, SERIES_TOP); i++)
		json_array_append_new(array, graph_json(window, &all[i], series->rounds));
	if (graphs->len > SERIES_TOP)
		json_array_append_new(
			array, json_pack("{so s[] so}", "name",
					 json_sprintf("%s other stacks", grouped(graphs->len - SERIES_TOP)), "frames",
					 "totals", totals_json(all + SERIES_TOP, all + graphs->len, series->rounds)));
}

static void tell_steady(struct window *window, const struct question *question, json_t *answer)
{
	json_t *graphs = json_array();

	add_graphs(graphs, window);
	array_for_each(struct pool, pool, window->process->pools) {
		g_autoptr(window) own = window_of_family(window, pool->family);

		add_graphs(graphs, own);
	}
	json_object_set_new(answer, "graphs", graphs);
	judge_each_family(window, RULE_STEADY, 0, answer);
}

static void tell_leak(struct window *window, const struct question *question, json_t *answer)
{
	judge_each_family(window, RULE_TEST_LEAK, question->limit, answer);
}

static void tell_peak(struct window *window, const struct question *question, json_t *answer)
{
	judge_each_family(window, RULE_PEAK, question->limit, answer);
}

static json_t *test_json(const struct window *window, const struct test_result *result)
{
	const struct figures *figures = &result->span->figures;
	const struct group *worst = result->span->groups->len ? g_ptr_array_index(result->span->groups, 0) : NULL;
	g_autofree char *where = worst && worst->figures.kept_bytes > 0 ? frame_text(worst->frame) : NULL;

	return json_pack("{so sb sI sI so}", "id", text_json(result->test->id), "first", result->test->is_first, "kept",
			 (json_int_t)figures->kept_bytes, "error",
			 (json_int_t)part_error(window, figures, figures->kept_sampled), "where", text_json(where));
}

static void tell_tests(struct window *window, const struct question *question, json_t *answer)
{
	g_autoptr(suite) suite = suite_measure(window);
	json_t *tests = json_array(), *lines = json_array();

	array_for_each(struct test_result, result, suite->results)
		json_array_append_new(tests, test_json(window, result));
	array_for_each(struct warning, warning, window->capture->warnings)
		if (warning->incomplete)
			json_array_append_new(lines, text_json(warning->message));
	json_object_update_new(answer, json_pack("{si so so}", "status", window->capture->complete ? 0 : STATUS_FAILED,
						 "lines", lines, "tests", tests));
}

static const struct {
	const char *name;
	void (*tell)(struct window *window, const struct question *question, json_t *answer);
} topics[] = { { "steady", tell_steady }, { "leak", tell_leak }, { "peak", tell_peak }, { "tests", tell_tests } };

json_t *answer_question(struct capture *capture, const struct question *question)
{
	g_autofree char *from = g_strdup_printf("%s#1", question->label);
	g_autofree char *to = g_strdup_printf("%s#%d", question->label, question->markers);
	g_autofree char *rounds = g_strconcat(ROUNDS_BY_LABEL, question->label, NULL);
	g_autoptr(GArray) none = suppressions_new();
	struct selection selection = { from, to, .rounds = rounds, .suppressions = none, .top = TOP_DEFAULT };

	families_parse("", &selection.families, NULL);

	g_autoptr(report) report = report_create(capture, &selection);

	if (!report->windows->len)
		return answer_refusal("a marker was lost, or was placed while nothing traced the process");
	for (size_t i = 0; i < G_N_ELEMENTS(topics); i++) {
		if (strcmp(question->topic, topics[i].name) != 0)
			continue;

		json_t *answer = json_object();

		topics[i].tell(g_ptr_array_index(report->windows, 0), question, answer);
		return answer;
	}
	return answer_refusal("this heapdelta does not know the question: upgrade it");
}
