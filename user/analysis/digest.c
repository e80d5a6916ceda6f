#include "analysis/digest.h"

#include "analysis/rounds.h"
#include "analysis/span.h"

/* `known` has a part, less its figures, for each frame. */
static struct digest_part part_for(GHashTable *known, const struct frame *frame)
{
	if (!g_hash_table_contains(known, frame)) {
		g_autofree char *identity = frame_identity(frame);
		struct digest_part part = { g_intern_string(identity), *frame };

		part.frame.function = (char *)g_intern_string(frame->function);
		part.frame.file = (char *)g_intern_string(frame->file);
		part.frame.module = (char *)g_intern_string(frame->module);
		g_hash_table_insert(known, (void *)frame, g_memdup2(&part, sizeof(part)));
	}
	return *(struct digest_part *)g_hash_table_lookup(known, frame);
}

static void add_entry(struct digest *digest, GHashTable *known, const struct window *window, const struct span *span,
		      const struct test *test)
{
	struct digest_entry entry = {
		.id = g_intern_string(test ? test->id : NULL),
		.is_first = test && test->is_first,
		.kept_bytes = span->figures.kept_bytes,
		.least_bytes = least_kept(window, span->figures.kept_bytes, span->figures.kept_sampled),
		.parts = array_new(sizeof(struct digest_part), NULL),
	};

	for (guint i = 0; i < span->groups->len; i++) {
		const struct group *group = g_ptr_array_index(span->groups, i);
		struct digest_part part = part_for(known, group->frame);

		/* A block that each round replaces is kept, and is no growth. */
		part.kept_bytes =
			test ? group->figures.kept_bytes : MIN(group->figures.kept_bytes, group->figures.delta_bytes);
		part.least_bytes = least_kept(window, part.kept_bytes, group->figures.kept_sampled);
		if (part.kept_bytes > 0)
			g_array_append_val(entry.parts, part);
	}
	g_array_append_val(digest->entries, entry);
}

/* Returns whether the window had any tests or rounds. */
static bool add_repeats(struct digest *digest, GHashTable *known, const struct window *window)
{
	array_for_each(struct test, test, window->tests) {
		g_autoptr(span) span = test->is_partial ? NULL : span_measure_test(window, test);

		if (span)
			add_entry(digest, known, window, span, test);
	}
	if (window->tests->len)
		return true;

	g_autoptr(rounds) rounds = rounds_find(window);
	guint count = rounds_count(rounds);
	g_autoptr(span) span =
		count ? span_measure(window, rounds_marker(rounds, 0), rounds_marker(rounds, count)) : NULL;

	if (span)
		add_entry(digest, known, window, span, NULL);
	return span;
}

static void entry_clear(void *entry)
{
	g_array_unref(((struct digest_entry *)entry)->parts);
}

struct digest *digest_create(const char *path, const struct capture *capture, const GPtrArray *windows)
{
	g_autoptr(GHashTable) known = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	struct digest *digest = g_new(struct digest, 1);
	bool repeats = false, has_bytes = windows->len && window_has_bytes(g_ptr_array_index(windows, 0));

	*digest = (struct digest){ g_strdup(path), capture->complete && (has_bytes || !capture->method.without_heap),
				   array_new(sizeof(struct digest_entry), entry_clear) };
	for (guint i = 0; i < windows->len; i++)
		repeats |= add_repeats(digest, known, g_ptr_array_index(windows, i));
	for (guint i = 0; i < windows->len && !repeats; i++) {
		const struct window *window = g_ptr_array_index(windows, i);
		g_autoptr(span) span = span_measure(window, window->from, window->to);

		add_entry(digest, known, window, span, NULL);
	}
	return digest;
}

void digest_destroy(struct digest *digest)
{
	g_free(digest->path);
	g_array_unref(digest->entries);
	g_free(digest);
}
