#include "cli/live_rows.h"

#include "base/text.h"
#include "report/frame_text.h"

#define PROCESSES_TOP 20

struct live_rows {
	struct tracer *tracer;
	char *const *own;
	GHashTable *locations; /* by frame */
};

struct live_group {
	int64_t bytes;
	const struct stack *stack; /* of its largest site */
};

struct live_rows *live_rows_create(struct tracer *tracer, char *const *own)
{
	struct live_rows rows = { tracer, own, g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref) };

	return g_memdup2(&rows, sizeof(rows));
}

void live_rows_destroy(struct live_rows *rows)
{
	g_hash_table_unref(rows->locations);
	g_free(rows);
}

/* The callers lie in the same block. */
static struct stack *stack_of(struct live_rows *rows, const GArray *frames)
{
	struct stack *stacks = g_new(struct stack, frames->len);

	for (guint i = 0; i < frames->len; i++) {
		uint64_t frame = g_array_index(frames, uint64_t, i);
		void *key = GSIZE_TO_POINTER(frame);

		if (!g_hash_table_contains(rows->locations, key))
			g_hash_table_insert(rows->locations, key, recorder_frames_at(rows->tracer->recorder, frame));
		stacks[i] = (struct stack){ i + 1 < frames->len ? &stacks[i + 1] : NULL,
					    g_hash_table_lookup(rows->locations, key) };
	}
	return stacks;
}

static GStrv stack_lines(const struct stack *stack)
{
	g_autoptr(GPtrArray) frames = stack_frames(stack);
	GPtrArray *lines = g_ptr_array_new();

	for (guint i = 0; i < frames->len; i++) {
		const struct frame *frame = g_ptr_array_index(frames, i);

		if (frame->kind != FRAME_KIND_INTERPRETER || !i)
			g_ptr_array_add(lines, printable_take(frame_text(frame)));
	}
	g_ptr_array_add(lines, NULL);
	return (GStrv)g_ptr_array_free(lines, false);
}

static int most_grown_first(const void *a, const void *b)
{
	return compare(((const struct live_group *)b)->bytes, ((const struct live_group *)a)->bytes);
}

static void add_groups(struct live_rows *rows, GArray *lines, const struct glimpse *glimpse, guint most)
{
	struct origins *origins = origins_create(glimpse->process, rows->own, false);
	g_autoptr(GPtrArray) stacks = g_ptr_array_new_with_free_func(g_free), frames = g_ptr_array_new();
	g_autoptr(GArray) groups = array_new(sizeof(struct live_group), NULL);
	int64_t rest = glimpse->bytes;

	array_for_each(struct glimpsed_site, site, glimpse->sites) {
		struct stack *stack = stack_of(rows, site->frames);
		guint index = frames->len;

		if (!stack)
			continue;
		g_ptr_array_add(stacks, stack);
		if (!g_ptr_array_find(frames, origin_of(origins, stack)->frame, &index)) {
			g_ptr_array_add(frames, (void *)origin_of(origins, stack)->frame);
			g_array_append_val(groups, ((struct live_group){ 0, stack }));
		}
		g_array_index(groups, struct live_group, index).bytes += site->bytes;
	}
	g_array_sort(groups, most_grown_first);
	array_for_each(struct live_group, group, groups) {
		if (group->bytes <= 0 || !most--)
			break;

		struct live_row row = { group->bytes,
					printable_take(frame_text(origin_of(origins, group->stack)->frame)),
					stack_lines(group->stack) };

		g_array_append_val(lines, row);
		rest -= group->bytes;
	}
	if (rest)
		g_array_append_val(lines, ((struct live_row){ rest, g_strdup("all other stacks") }));
	origins_destroy(origins);
}

static void row_clear(void *data)
{
	struct live_row *row = data;

	g_free(row->text);
	g_strfreev(row->stack);
}

static int by_growth(const void *first, const void *second)
{
	const struct glimpse *a = *(struct glimpse *const *)first, *b = *(struct glimpse *const *)second;

	return compare(b->bytes, a->bytes) ?: compare(a->process->pid, b->process->pid);
}

GArray *live_rows_take(struct live_rows *rows, guint most_groups)
{
	g_autoptr(GPtrArray) glimpses = collector_glimpse(rows->tracer->collector);
	GArray *lines = array_new(sizeof(struct live_row), row_clear);

	g_ptr_array_sort(glimpses, by_growth);
	for (guint i = 0; i < MIN(glimpses->len, PROCESSES_TOP); i++) {
		const struct glimpse *glimpse = g_ptr_array_index(glimpses, i);
		g_autofree char *program = process_program(glimpse->process);
		char *text = g_strdup_printf("%s (pid %d) since %s%s", program, glimpse->process->pid, glimpse->marker,
					     glimpse->process->is_sampled ? ", estimated" : "");

		g_array_append_val(lines,
				   ((struct live_row){ glimpse->bytes, printable_take(text), .is_process = true }));
		add_groups(rows, lines, glimpse, most_groups);
	}
	return lines;
}
