#include "analysis/samples.h"

static void add_span(GArray *samples, const struct window *window, guint from, guint to, const struct test *test)
{
	g_autoptr(span) span = span_measure(window, from, to);

	for (guint i = 0; i < span->sites->len; i++) {
		const struct span_site *site = g_ptr_array_index(span->sites, i);
		struct sample sample = { *site, origin_of(window->origins, site->stack)->is_runners ? NULL : test };

		g_array_append_val(samples, sample);
	}
}

GArray *samples_collect(const struct window *window)
{
	GArray *samples = array_new(sizeof(struct sample), NULL);
	guint reached = window->from;

	array_for_each(struct test, test, window->tests) {
		add_span(samples, window, reached, test->from, NULL);
		add_span(samples, window, test->from, test->to, test);
		reached = test->to;
	}
	add_span(samples, window, reached, window->to, NULL);
	return samples;
}
