#include "report/tests_text.h"

#include "analysis/live_handles.h"
#include "analysis/suite.h"
#include "base/units.h"

#define TESTS_TOP 5
#define GROUPS_OF_A_TEST 2
#define MINOR_SHARE 10 /* a further group is shown from one part in this many of its test's bytes */

/* Such as "1 TF_Graph, 2 threads"; NULL for nothing. */
static char *leftovers(const struct window *window, const struct test *test)
{
	g_autoptr(GArray) types = handles_measure(window, test->from, test->to);
	GString *text = g_string_new(NULL);

	array_for_each(struct handle_type, type, types) {
		int64_t live = live_count(type);

		if (live)
			g_string_append_printf(text, "%s%s %s%s", text->len ? ", " : "", grouped(live), type->name,
					       plural_of(type->name, live));
	}
	return g_string_free(text, !text->len);
}

static char *kept_text(const struct page *page, const struct figures *figures)
{
	return g_strdup(
		spell_estimate(figures->kept_bytes, part_error(page->window, figures, figures->kept_sampled)).text);
}

static void print_test(const struct page *page, const struct test_result *result, const char *left)
{
	const struct test *test = result->test;
	const struct span *span = result->span;
	bool shows_all = !page->window->selection->top;

	blank_line(page);
	line(page, "#%u %s%s%s", test->position, test->id,
	     test->is_first ? " (the first, so it pays for start-up)" : "",
	     test->is_partial ? " (seen only in part)" : "");
	line(page, "%*s  kept; delta %s; peak %s%s%s", figure_width(page), kept_of(page, span), delta_of(page, span),
	     peak_of(page, span), left ? "; leaves " : "", left ?: "");
	for (guint i = 0; i < span->groups->len; i++) {
		const struct group *group = g_ptr_array_index(span->groups, i);
		bool is_minor = i >= GROUPS_OF_A_TEST ||
				(i && group->figures.kept_bytes < span->figures.kept_bytes / MINOR_SHARE);

		if (group->figures.kept_bytes <= 0 || (is_minor && !shows_all))
			break;

		g_autofree char *figure = kept_text(page, &group->figures);

		print_group(page, figure, group_typical_stack(page->window, group, true), "");
	}
}

/* The first test is shown besides the worst, and so are as many again that leave threads or handles. */
static void print_worst(const struct page *page, const struct suite *suite)
{
	guint top = report_top(page->window->selection, TESTS_TOP, suite->results->len);
	guint keepers = 0, leavers = 0, others = 0;
	struct span rest = { 0 };

	array_for_each(struct test_result, result, suite->results) {
		g_autofree char *left = leftovers(page->window, result->test);
		bool keeps = result->span->figures.kept_bytes > 0;

		if (result->test->is_first || (keeps && keepers++ < top) || (left && leavers++ < top)) {
			print_test(page, result, left);
		} else {
			figures_add(&rest.figures, &result->span->figures);
			others++;
		}
	}
	blank_line(page);
	if (others)
		line(page, "%s other test%s kept %s bytes%s.", grouped(others), plural(others), kept_of(page, &rest),
		     rest.figures.kept_bytes ? " (--top 0 shows all)" : "");
	line(page, "Apart from all that, pytest itself kept %s bytes during the tests.",
	     kept_of(page, &(struct span){ .figures = suite->runner }));
}

static void print_common(const struct page *page, const GArray *groups)
{
	guint top = shown(page, groups->len);
	int64_t rest = 0;

	blank_line(page);
	line(page, "These lines keep bytes in several tests, the first test aside:");
	print_heading(page, "bytes kept");
	for (guint i = 0; i < groups->len; i++) {
		const struct common_group *group = &g_array_index(groups, struct common_group, i);
		g_autofree char *figure = kept_text(page, &group->figures);
		g_autofree char *count = g_strdup_printf(", in %s tests", grouped(group->tests));

		if (i < top)
			print_group(page, figure, origins_typical(page->window->origins, group->stacks), count);
		else
			rest += group->figures.kept_bytes;
	}
	print_rest(page, rest, groups->len - top);
}

void print_tests(const struct page *page)
{
	g_autoptr(suite) suite = suite_measure(page->window);

	line(page, "It ran %s test%s. Those that kept the most bytes, each with its position in the run:",
	     grouped(suite->results->len), plural(suite->results->len));
	print_worst(page, suite);
	if (suite->common->len)
		print_common(page, suite->common);
}

void print_tests_leftovers(const struct page *page)
{
	guint top = report_top(page->window->selection, TESTS_TOP, page->window->tests->len), leavers = 0;

	array_for_each(struct test, test, page->window->tests) {
		g_autofree char *left = leftovers(page->window, test);

		if (left && leavers++ < top)
			line(page, "#%u %s leaves %s", test->position, test->id, left);
	}
	if (leavers > top)
		line(page, "So do %s more tests (--top 0 shows all).", grouped(leavers - top));
}
