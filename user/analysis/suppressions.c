#include "analysis/suppressions.h"

#include <string.h>

#include "base/lines.h"

static const char *const kind_names[SUPPRESSION_KINDS] = { "leak", "group", "thread", "test" };

struct suppressor {
	const GArray *lines;
	struct origins *origins;
	GHashTable *answers[SUPPRESSION_KINDS]; /* each one more than the index */
};

static void suppression_clear(void *data)
{
	struct suppression *suppression = data;

	g_free(suppression->glob);
	g_free(suppression->text);
	g_free(suppression->place);
}

GArray *suppressions_new(void)
{
	return array_new(sizeof(struct suppression), suppression_clear);
}

static bool add_line(GArray *suppressions, const struct line *line, GError **error)
{
	g_auto(GStrv) parts = g_strsplit(line->text, ":", 2);
	enum suppression_kind kind = 0;

	while (kind < SUPPRESSION_KINDS && g_ascii_strcasecmp(g_strstrip(parts[0]), kind_names[kind]) != 0)
		kind++;
	if (kind == SUPPRESSION_KINDS || !parts[1])
		return fail(error, "%s: '%.100s' is not a suppression: begin it with leak:, group:, thread: or test:",
			    line->place, line->text);
	if (!*g_strstrip(parts[1]))
		return fail(error, "%s: '%s' has no pattern: add one, or remove the line", line->place, line->text);

	struct suppression suppression = { kind, pattern_to_glob(parts[1]),
					   g_strconcat(kind_names[kind], ":", parts[1], NULL), g_strdup(line->place) };

	g_array_append_val(suppressions, suppression);
	return true;
}

bool suppressions_read(GArray *suppressions, const char *path, GError **error)
{
	g_autoptr(GArray) lines = lines_read(path, error);

	if (!lines)
		return false;
	array_for_each(struct line, line, lines)
		if (!add_line(suppressions, line, error))
			return false;
	return true;
}

struct suppressor *suppressor_create(const GArray *suppressions, struct origins *origins)
{
	struct suppressor *suppressor = g_new(struct suppressor, 1);

	*suppressor = (struct suppressor){ suppressions, origins };
	for (int kind = 0; kind < SUPPRESSION_KINDS; kind++)
		suppressor->answers[kind] = g_hash_table_new(NULL, NULL);
	return suppressor;
}

void suppressor_destroy(struct suppressor *suppressor)
{
	for (int kind = 0; kind < SUPPRESSION_KINDS; kind++)
		g_hash_table_unref(suppressor->answers[kind]);
	g_free(suppressor);
}

static guint match_text(const struct suppressor *suppressor, enum suppression_kind kind, const char *text)
{
	guint index = 0;

	array_for_each(struct suppression, line, suppressor->lines) {
		if (line->kind == kind && glob_matches(line->glob, text))
			break;
		index++;
	}
	return index;
}

typedef guint matcher(struct suppressor *suppressor, enum suppression_kind kind, const void *key);

static guint remembered(struct suppressor *suppressor, enum suppression_kind kind, const void *key, matcher *match)
{
	guint answer = GPOINTER_TO_UINT(g_hash_table_lookup(suppressor->answers[kind], key));

	if (!answer) {
		answer = match(suppressor, kind, key) + 1;
		g_hash_table_insert(suppressor->answers[kind], (void *)key, GUINT_TO_POINTER(answer));
	}
	return answer - 1;
}

static guint match_name(struct suppressor *suppressor, enum suppression_kind kind, const void *name)
{
	return match_text(suppressor, kind, name);
}

static guint match_group(struct suppressor *suppressor, enum suppression_kind kind, const void *frame)
{
	g_autofree char *identity = frame_identity(frame);

	return match_text(suppressor, kind, identity);
}

static guint match_location(struct suppressor *suppressor, enum suppression_kind kind, const void *location)
{
	guint first = suppressor->lines->len;

	array_for_each(struct frame, frame, (const GArray *)location) {
		const char *const texts[] = { frame->function, frame->file, frame->module };

		for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
			guint index = match_text(suppressor, kind, texts[i]);

			first = MIN(first, index);
		}
	}
	return first;
}

static guint match_stack(struct suppressor *suppressor, enum suppression_kind kind, const void *innermost)
{
	guint first = suppressor->lines->len;

	for (const struct stack *stack = innermost; stack; stack = stack->caller) {
		guint index = remembered(suppressor, kind, stack->frames, match_location);

		first = MIN(first, index);
	}
	return first;
}

guint suppressor_match(struct suppressor *suppressor, const struct suspect *suspect)
{
	const guint found[] = {
		remembered(suppressor, SUPPRESS_LEAK, suspect->whole_stack, match_stack),
		remembered(suppressor, SUPPRESS_LEAK, suspect->maker, match_name),
		remembered(suppressor, SUPPRESS_GROUP, origin_of(suppressor->origins, suspect->stack)->frame,
			   match_group),
		remembered(suppressor, SUPPRESS_THREAD, suspect->thread, match_name),
		remembered(suppressor, SUPPRESS_TEST, suspect->test, match_name),
	};
	guint first = found[0];

	for (size_t i = 1; i < G_N_ELEMENTS(found); i++)
		first = MIN(first, found[i]);
	return first;
}
