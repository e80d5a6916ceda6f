#include "analysis/rounds.h"

#include <string.h>

static GArray *markers_of(const struct window *window, const char *source)
{
	GArray *numbers = array_new(sizeof(guint), NULL);

	if (!g_strcmp0(source, TESTS_SOURCE)) {
		array_for_each(struct test, test, window->tests)
			g_array_append_val(numbers, test->from);
		if (numbers->len)
			g_array_append_val(numbers, g_array_index(window->tests, struct test, numbers->len - 1).to);
		return numbers;
	}

	const char *label =
		source && g_str_has_prefix(source, ROUNDS_BY_LABEL) ? source + strlen(ROUNDS_BY_LABEL) : NULL;

	for (guint number = window->from; number <= window->to; number++) {
		const struct marker *marker = process_marker(window->process, number);

		if (label ? !strcmp(marker->label, label) : !g_strcmp0(marker->source, source))
			g_array_append_val(numbers, number);
	}
	return numbers;
}

/* 0 for a source whose one marker makes no round. */
static int rank(const struct window *window, const char *source)
{
	g_autoptr(GArray) markers = markers_of(window, source);

	if (markers->len < 2)
		return 0;
	if (!strcmp(source, TESTS_SOURCE))
		return 3;
	return !strcmp(source, "env") || !strcmp(source, "header") || !strcmp(source, "shell") ? 1 : 2;
}

static const char *only_best(const struct window *window, const GPtrArray *sources)
{
	const char *best = NULL;
	int best_rank = 0;

	for (guint i = 0; i < sources->len; i++) {
		int source_rank = rank(window, g_ptr_array_index(sources, i));

		if (source_rank >= best_rank)
			best = source_rank > best_rank ? g_ptr_array_index(sources, i) : NULL;
		best_rank = MAX(best_rank, source_rank);
	}
	return best;
}

struct rounds *rounds_find(const struct window *window)
{
	struct rounds *rounds = g_new(struct rounds, 1);

	rounds->sources = g_ptr_array_new();
	for (guint number = window->from; number <= window->to; number++) {
		const char *source = process_marker(window->process, number)->source;

		if (strcmp(source, "start") != 0 && strcmp(source, "end") != 0 &&
		    !g_ptr_array_find(rounds->sources, source, NULL))
			g_ptr_array_add(rounds->sources, (void *)source);
	}

	guint viable = 0;

	for (guint i = 0; i < rounds->sources->len; i++)
		viable += rank(window, g_ptr_array_index(rounds->sources, i)) > 0;
	rounds->source = window->rounds_source ?: only_best(window, rounds->sources);
	rounds->is_guess = viable > 1 && !window->rounds_source && !rounds_are_tests(rounds);
	rounds->markers = markers_of(window, rounds->source);
	return rounds;
}

void rounds_destroy(struct rounds *rounds)
{
	g_ptr_array_unref(rounds->sources);
	g_array_unref(rounds->markers);
	g_free(rounds);
}

char *rounds_sources_text(const struct rounds *rounds)
{
	GString *names = g_string_new(NULL);

	for (guint i = 0; i < rounds->sources->len; i++)
		g_string_append_printf(names, "%s%s", i ? ", " : "", (char *)g_ptr_array_index(rounds->sources, i));
	return g_string_free(names, false);
}
