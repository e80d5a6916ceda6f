#include "analysis/suite.h"

static void result_clear(void *result)
{
	span_destroy(((struct test_result *)result)->span);
}

static void common_clear(void *group)
{
	g_array_unref(((struct common_group *)group)->stacks);
}

static int worst_first(const void *first, const void *second)
{
	const struct test_result *a = first, *b = second;

	return compare(a->test->is_first, b->test->is_first) ?:
		       compare(b->span->figures.kept_bytes, a->span->figures.kept_bytes);
}

/* Those of a single test come last. */
static int most_first(const void *first, const void *second)
{
	const struct common_group *a = first, *b = second;

	return compare(b->tests > 1, a->tests > 1) ?: compare(b->figures.kept_bytes, a->figures.kept_bytes);
}

/* `positions` has each frame's index in the array, plus one. */
static void add_groups(GArray *common, GHashTable *positions, const struct window *window, const struct span *span)
{
	for (guint i = 0; i < span->groups->len; i++) {
		const struct group *group = g_ptr_array_index(span->groups, i);

		if (group->figures.kept_bytes <= 0)
			break;
		if (!g_hash_table_contains(positions, group->frame)) {
			g_array_append_val(common, ((struct common_group){
							   .stacks = array_new(sizeof(struct weighed_stack), NULL) }));
			g_hash_table_insert(positions, (void *)group->frame, GUINT_TO_POINTER(common->len));
		}

		guint position = GPOINTER_TO_UINT(g_hash_table_lookup(positions, group->frame));
		struct common_group *sum = &g_array_index(common, struct common_group, position - 1);
		struct weighed_stack typical = { group_typical_stack(window, group, true), group->figures.kept_bytes };

		figures_add(&sum->figures, &group->figures);
		g_array_append_val(sum->stacks, typical);
		sum->tests++;
	}
}

struct suite *suite_measure(const struct window *window)
{
	g_autoptr(GHashTable) positions = g_hash_table_new(NULL, NULL);
	struct suite *suite = g_new0(struct suite, 1);

	suite->results = array_new(sizeof(struct test_result), result_clear);
	suite->common = array_new(sizeof(struct common_group), common_clear);
	array_for_each(struct test, test, window->tests) {
		struct test_result result = { test, span_measure_test(window, test) };

		figures_add(&suite->runner, &result.span->runner);
		if (!test->is_first)
			add_groups(suite->common, positions, window, result.span);
		g_array_append_val(suite->results, result);
	}
	g_array_sort(suite->results, worst_first);
	g_array_sort(suite->common, most_first);
	while (suite->common->len &&
	       g_array_index(suite->common, struct common_group, suite->common->len - 1).tests < 2)
		g_array_set_size(suite->common, suite->common->len - 1);
	return suite;
}

void suite_destroy(struct suite *suite)
{
	g_array_unref(suite->results);
	g_array_unref(suite->common);
	g_free(suite);
}
