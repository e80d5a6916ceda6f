/* Writes the narrowest suppressions for a verdict's violations. */
#include <string.h>

#include "base/text.h"
#include "report/judgement.h"

/* Those that call the user's other lines, by name. `leak:` on one would hide all beneath it, now and later. */
static GHashTable *outer_functions(const struct window *window)
{
	GHashTable *names = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);

	array_for_each(struct change, change, window->process->changes) {
		const struct stack *stack = capture_stack(window->capture, change->stack);
		g_autoptr(GPtrArray) frames =
			g_hash_table_add(seen, (void *)stack) ? stack_frames(stack) : g_ptr_array_new();

		for (guint i = origin_of(window->origins, stack)->position + 1; i < frames->len; i++)
			g_hash_table_add(names, ((struct frame *)frames->pdata[i])->function ?: "");
	}
	return names;
}

/* What no line can hold becomes a wildcard. */
static char *pattern_for(const char *name)
{
	GString *pattern = g_string_new("^");

	for (const char *at = name; *at; at++)
		g_string_append_c(pattern, g_ascii_iscntrl(*at) ? '*' : *at);
	g_string_replace(pattern, "\xc2\xa0", "*", 0);
	return g_string_free(g_string_append_c(pattern, '$'), false);
}

static char *line_for(const struct frame *frame, GHashTable *outer)
{
	const char *name = frame->function;
	bool is_narrow = name && *name != '<' && strcmp(name, "main") != 0 && !g_hash_table_contains(outer, name);
	g_autofree char *identity = frame_identity(frame);
	g_autofree char *pattern = pattern_for(is_narrow ? name : identity);

	return g_strconcat(is_narrow ? "leak:" : "group:", pattern, NULL);
}

void judgement_suppressions(const struct judgement *judgement, FILE *out)
{
	g_autoptr(GHashTable) written = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) outer = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);

	for (guint i = 0; i < judgement->verdict->violations->len; i++) {
		const struct claim *claim = g_ptr_array_index(judgement->verdict->violations, i);
		g_autofree char *message = violation_message(claim);
		int64_t left = claim->amount;

		if (claim->rule == RULE_PEAK) /* no suppression changes one */
			continue;
		if (!g_hash_table_contains(outer, claim->window))
			g_hash_table_insert(outer, (void *)claim->window, outer_functions(claim->window));
		fputc('\n', out);
		print_line(out, "# --%s: %s", rule_kinds[claim->rule].name, message);
		array_for_each(struct charge, charge, claim->charges) {
			char *line = line_for(origin_of(claim->window->origins, charge->typical)->frame,
					      g_hash_table_lookup(outer, claim->window));

			if (g_hash_table_add(written, line))
				fprintf(out, "%s\n", line);
			left -= charge->amount;
			if (claim->rule != RULE_STEADY && left <= claim->limit) /* the rest is within the limit */
				break;
		}
	}
}
