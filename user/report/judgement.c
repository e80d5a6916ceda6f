/* The words that all formats of a verdict share. */
#include "report/judgement.h"

#include <stdlib.h>

#include "base/transcript.h"
#include "base/units.h"
#include "report/frame_text.h"
#include "report/misuse_text.h"

#define LINES_IN_MESSAGE 3
#define INNERMOST_FRAMES 6
#define FRAMES_FROM_ORIGIN 4

static bool has_several_misusers(const struct claim *claim)
{
	array_for_each(struct misuse, misuse, claim->misuses)
		if (misuse->function != g_array_index(claim->misuses, struct misuse, 0).function)
			return true;
	return false;
}

static void append_breach(GString *text, const struct claim *claim)
{
	g_autofree char *span = span_name(claim->window, claim->from, claim->to);
	struct estimate amount = spell_estimate(claim->amount, claim_error(claim));
	int pid = claim->window->process->pid;

	if (claim->rule == RULE_GROWTH)
		g_string_printf(text, "pid %d grew by %s bytes from %s", pid, amount.text, span);
	else if (claim->rule == RULE_TEST_LEAK)
		g_string_printf(text, "%s kept %s bytes", claim->test->id, amount.text);
	else if (claim->rule == RULE_PEAK)
		g_string_printf(text, "pid %d peaked at %s bytes %s %s", pid, amount.text, claim->test ? "in" : "from",
				claim->test ? claim->test->id : span);
	else if (claim->rule == RULE_STEADY)
		g_string_printf(text, "pid %d leaves %s bytes behind each round, in %s rounds from %s", pid,
				amount.text, grouped(claim->rounds), span);
	else if (claim->rule == RULE_THREADS)
		g_string_printf(text, "pid %d started %s thread%s from %s that still ran at the end", pid, amount.text,
				plural(claim->amount), span);
	else if (claim->is_misuse)
		g_string_printf(text, "pid %d called %s%s %s time%s on a %s that was already deleted", pid,
				g_array_index(claim->misuses, struct misuse, 0).function,
				has_several_misusers(claim) ? " and others" : "", amount.text, plural(claim->amount),
				claim->type);
	else
		g_string_printf(text, "pid %d made %s %s%s from %s that never reached %s", pid, amount.text,
				claim->type, plural_of(claim->type, claim->amount), span, claim->ender);
	if (claim->closed)
		g_string_append_printf(text, " (%s closed, but not deleted)", grouped(claim->closed));
}

char *violation_message(const struct claim *claim)
{
	GString *text = g_string_new(NULL);

	append_breach(text, claim);
	if (claim->excused)
		g_string_append_printf(text, ", besides %s that the baseline excuses", grouped(claim->excused));
	if (rule_kinds[claim->rule].placeholder)
		g_string_append_printf(text, ", over the limit of %s", grouped(claim->limit));
	for (guint i = 0; i < MIN(claim->charges->len, LINES_IN_MESSAGE); i++) {
		const struct charge *charge = &g_array_index(claim->charges, struct charge, i);
		g_autofree char *where =
			charge->typical ? frame_text(origin_of(claim->window->origins, charge->typical)->frame) : NULL;

		if (where && claim->rule == RULE_PEAK)
			g_string_append_printf(text, ": reached under %s", where);
		else if (where)
			g_string_append_printf(text, "%s %s under %s", i ? "," : ":", grouped(charge->amount), where);
		if (charge->known)
			g_string_append_printf(text, " (%s in the baseline)", grouped(charge->known));
	}
	return g_string_free(text, false);
}

/* The innermost frames, and those from the user's line outwards. --top 0 shows all. */
static void print_stack(const struct page *page, const struct stack *stack)
{
	g_autoptr(GPtrArray) frames = stack_frames(stack);
	guint origin = origin_of(page->window->origins, stack)->position;
	bool was_shown = true;

	line(page, "Its stack, innermost first:");
	for (guint i = 0; i < frames->len; i++) {
		bool is_shown = i < INNERMOST_FRAMES || (i + 1 >= origin && i < origin + FRAMES_FROM_ORIGIN) ||
				!page->window->selection->top;
		g_autofree char *frame = is_shown ? frame_text(g_ptr_array_index(frames, i)) : NULL;

		if (is_shown)
			line(page, "  #%-3u %s", i, frame);
		else if (was_shown)
			line(page, "       ...");
		was_shown = is_shown;
	}
}

GStrv violation_evidence(const struct claim *claim)
{
	struct transcript transcript;
	struct page page = { transcript_begin(&transcript), claim->window };
	guint top = shown(&page, claim->charges->len), count = 0;
	int64_t rest = 0;

	if (claim->is_misuse) {
		print_misuses(&page, claim->type, claim->misuses);
		return transcript_end(&transcript);
	}
	array_for_each(struct charge, charge, claim->charges) {
		int64_t error = charge->sampled ? span_error(claim->window, charge->sampled) : 0;

		if (count++ >= top)
			rest += charge->amount;
		else if (charge->typical)
			print_group_of_stacks(&page, spell_estimate(charge->amount, error).text, charge->typical,
					      charge->sites->len);
	}
	print_rest(&page, rest, count - top);
	if (count && g_array_index(claim->charges, struct charge, 0).typical)
		print_stack(&page, g_array_index(claim->charges, struct charge, 0).typical);
	return transcript_end(&transcript);
}

GStrv violation_details(const struct claim *claim)
{
	g_autoptr(GStrvBuilder) lines = g_strv_builder_new();
	g_auto(GStrv) evidence = violation_evidence(claim);

	g_strv_builder_addv(lines, (const char **)evidence);
	if (claim->rule == RULE_STEADY)
		g_strv_builder_add(
			lines,
			"A cache that is still filling looks the same: give it more rounds, and a --warmup that covers them.");
	return g_strv_builder_end(lines);
}

struct tally judgement_tally(const struct verdict *verdict, enum rule rule)
{
	struct tally tally = { 0 };

	array_for_each(struct claim, claim, verdict->claims)
		tally.broken += claim->rule == rule && claim->is_broken;
	array_for_each(struct doubt, doubt, verdict->doubts)
		if (!tally.doubt && (doubt->rule == rule || doubt->rule == RULES))
			tally.doubt = doubt->message;
	return tally;
}

char *judgement_sentence(const struct verdict *verdict)
{
	guint count = verdict->violations->len;

	if (!count && verdict->doubts->len)
		return g_strdup_printf("too little was seen to pass: %s",
				       g_array_index(verdict->doubts, struct doubt, 0).message);
	if (!count)
		return g_strdup("no rule is broken");

	GString *text = g_string_new("a rule is broken:");

	for (int rule = 0; rule < RULES; rule++)
		if (judgement_tally(verdict, rule).broken)
			g_string_append_printf(text, " --%s,", rule_kinds[rule].name);
	g_string_append_printf(text, " with %s violation%s", grouped(count), plural(count));
	return g_string_free(text, false);
}
