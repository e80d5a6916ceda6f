#include "binary/perf_map.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/effort.h"

#define LONGEST_LINE 4096

static void question_clear(void *question)
{
	g_free(((struct perf_map_question *)question)->name);
}

GArray *perf_map_questions_new(void)
{
	return array_new(sizeof(struct perf_map_question), question_clear);
}

static int by_address(const void *a, const void *b)
{
	return compare(((const struct perf_map_question *)a)->address, ((const struct perf_map_question *)b)->address);
}

static void apply_line(char *line, GArray *questions)
{
	struct perf_map_question *all = (void *)questions->data;
	uint64_t start = g_ascii_strtoull(line, &line, 16), size = g_ascii_strtoull(line, &line, 16);
	const char *name = g_strstrip(line);
	guint low = 0, high = questions->len;

	while (low < high) {
		guint middle = low + (high - low) / 2;

		if (all[middle].address < start)
			low = middle + 1;
		else
			high = middle;
	}
	for (; *name && low < questions->len && all[low].address - start < size && !effort_is_spent(); low++) {
		struct perf_map_question *question = &all[low];

		/* The address was used again, and nothing tells which code was there at the time. */
		question->disputed |= question->name && strcmp(question->name, name) != 0;
		if (question->disputed)
			g_clear_pointer(&question->name, g_free);
		else if (!question->name)
			question->name = g_strdup(name);
	}
}

void perf_map_answer(int map, GArray *questions)
{
	FILE *file = fdopen(fcntl(map, F_DUPFD_CLOEXEC, 0), "r");
	char line[LONGEST_LINE];
	bool at_start = true;

	if (!file)
		return;
	g_array_sort(questions, by_address);
	effort_begin();
	while (!effort_is_spent() && fgets(line, sizeof(line), file)) {
		bool ends = strchr(line, '\n');

		if (at_start)
			apply_line(line, questions);
		at_start = ends;
	}
	fclose(file);
	/* A line that was not reached might dispute any of them. */
	if (!effort_end())
		g_array_set_size(questions, 0);
}
