/* Kept bytes as folded stacks: the process, the test, and the frames from the outermost, parted by semicolons. */
#include <inttypes.h>

#include "analysis/samples.h"
#include "base/text.h"
#include "report/frame_text.h"
#include "report/report.h"

static char *part_take(char *text)
{
	return g_strdelimit(printable_take(text), ";", ':');
}

static void print_sample(const struct sample *sample, const char *process, GHashTable *names, FILE *out)
{
	g_autoptr(GPtrArray) frames = stack_frames(sample->site.stack);
	g_autofree char *test = sample->test ? part_take(g_strdup(sample->test->id)) : NULL;

	fprintf(out, "%s%s%s", process, test ? ";" : "", test ?: "");
	for (guint i = frames->len; i-- > 0;) {
		if (!g_hash_table_contains(names, frames->pdata[i]))
			g_hash_table_insert(names, frames->pdata[i], part_take(frame_text(frames->pdata[i])));
		fputc(';', out);
		fputs(g_hash_table_lookup(names, frames->pdata[i]), out);
	}
	fprintf(out, " %" PRId64 "\n", sample->site.figures.kept_bytes);
}

void report_folded(const struct report *report, FILE *out)
{
	g_autoptr(GHashTable) names = g_hash_table_new_full(NULL, NULL, NULL, g_free);

	for (guint i = 0; i < report->windows->len; i++) {
		const struct window *window = g_ptr_array_index(report->windows, i);
		g_autoptr(GArray) samples = samples_collect(window);
		g_autofree char *program = process_program(window->process);
		g_autofree char *process = part_take(g_strdup_printf("%s (pid %d)", program, window->process->pid));

		array_for_each(struct sample, sample, samples)
			if (sample->site.figures.kept_bytes > 0)
				print_sample(sample, process, names, out);
	}
}
