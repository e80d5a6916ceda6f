/* A history for people. */
#include "base/text.h"
#include "base/units.h"
#include "report/frame_text.h"
#include "report/history.h"

#define HISTORY_TOP 10

char *habit_text(const struct recurrences *found, const struct recurrence *recurrence)
{
	static const char *const words[HABITS] = {
		[HABIT_CLEAN] = "never leaks",
		[HABIT_FIRST] = "keeps bytes only when it is first in its worker, and pays for start-up",
		[HABIT_ALWAYS] = "always leaks",
		[HABIT_BEGAN] = "began to leak in ",
		[HABIT_FIXED] = "no longer leaks",
		[HABIT_SOMETIMES] = "leaks now and then, after a clean run first in ",
	};
	bool has_beginning = recurrence->habit == HABIT_BEGAN || recurrence->habit == HABIT_SOMETIMES;

	return g_strconcat(words[recurrence->habit], has_beginning ? history_run(found, recurrence->began)->path : NULL,
			   NULL);
}

guint history_notable(const GPtrArray *list)
{
	guint count = 0;

	while (count < list->len && ((struct recurrence *)list->pdata[count])->habit != HABIT_CLEAN)
		count++;
	return count;
}

static void print_list(const struct recurrences *found, const GPtrArray *list, guint top, FILE *out)
{
	bool of_tests = list == found->tests;

	if (!top)
		return;
	fputc('\n', out);
	print_line(out, "%14s  %12s  %s", "bytes a run", "leaking runs", of_tests ? "test" : "allocated under");
	for (guint i = 0; i < top; i++) {
		const struct recurrence *each = g_ptr_array_index(list, i);
		g_autofree char *share = g_strdup_printf("%u of %u", each->leaking_runs, each->sightings->len);
		g_autofree char *where = each->frame && each->leaking_runs ? frame_text(each->frame) : NULL;
		g_autofree char *habit = habit_text(found, each);

		print_line(out, "%14s  %12s  %s", grouped(each->mean_bytes), share, of_tests ? each->name : where);
		print_line(out, "%32s%s%s%s", "", habit, of_tests && where ? ", under " : "",
			   of_tests && where ? where : "");
	}
	if (top < history_notable(list))
		print_line(out, "%30sand %s more (--top 0 shows all)", "", grouped(history_notable(list) - top));
}

void history_text(const struct recurrences *found, const struct selection *selection, FILE *out)
{
	guint leaking = 0;

	for (guint run = 0; run < found->digests->len; run++)
		if (!history_run(found, run)->complete)
			print_line(out, "This history is incomplete, since %s lacks bytes or markers.",
				   history_run(found, run)->path);
	for (guint i = 0; i < found->tests->len; i++)
		leaking += ((struct recurrence *)found->tests->pdata[i])->leaking_runs > 0;
	print_line(out, "In %s capture%s, %s of %s tests and %s function%s leaked.", grouped(found->digests->len),
		   plural(found->digests->len), grouped(leaking), grouped(found->tests->len),
		   grouped(found->sites->len), plural(found->sites->len));
	print_list(found, found->tests, report_top(selection, HISTORY_TOP, history_notable(found->tests)), out);
	print_list(found, found->sites, report_top(selection, HISTORY_TOP, history_notable(found->sites)), out);
}
