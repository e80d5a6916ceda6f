#include "analysis/ranking.h"

static void standing_clear(void *data)
{
	struct standing *standing = data;

	g_clear_pointer(&standing->growth, growth_destroy);
	rounds_destroy(standing->rounds);
	span_destroy(standing->whole);
}

GArray *standings_measure(const GPtrArray *windows)
{
	GArray *standings = array_new(sizeof(struct standing), standing_clear);

	for (guint i = 0; i < windows->len; i++) {
		const struct window *window = g_ptr_array_index(windows, i);
		struct standing standing = { window, rounds_find(window) };

		/* A small leak is sampled in only some rounds. */
		standing.growth = window->process->is_sampled ? NULL : growth_find(window, standing.rounds, true);
		standing.whole = span_measure(window, window->from, window->to);
		g_array_append_val(standings, standing);
	}
	return standings;
}

static int64_t growth_of(const struct standing *standing)
{
	return standing->growth ? standing->growth->bytes_per_round : 0;
}

/* Rather than a compiler or a shell that it happened to start. */
static bool looks_like_the_subject(const struct standing *standing)
{
	const struct window *window = standing->window;

	return !window->capture->method.whole_system && (rounds_count(standing->rounds) >= STEADY_ROUNDS ||
							 window->tests->len || process_has_handles(window->process));
}

static int by_rank(const void *first, const void *second)
{
	const struct standing *a = first, *b = second;
	int by_growth = compare(growth_of(b), growth_of(a));
	int by_role = compare(looks_like_the_subject(b), looks_like_the_subject(a));

	return by_growth ?: by_role ?: compare(b->whole->figures.kept_bytes, a->whole->figures.kept_bytes);
}

void standings_rank(GArray *standings)
{
	g_array_sort(standings, by_rank);
}
