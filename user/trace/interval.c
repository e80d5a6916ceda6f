#include "trace/interval.h"

#include <string.h>

static guint change_hash(const void *key)
{
	const struct change *change = key;

	return change->stack ^ change->birth;
}

static gboolean change_equal(const void *a, const void *b)
{
	const struct change *x = a, *y = b;

	return x->stack == y->stack && x->birth == y->birth && x->family == y->family && x->part == y->part &&
	       x->sampled == y->sampled;
}

static guint handle_change_hash(const void *key)
{
	const struct handle_change *change = key;

	return change->stack + change->birth;
}

static gboolean handle_change_equal(const void *a, const void *b)
{
	const struct handle_change *x = a, *y = b;

	return x->stack == y->stack && x->birth == y->birth && x->type == y->type && x->maker == y->maker &&
	       x->is_passing == y->is_passing && x->holder == y->holder && x->misuser == y->misuser &&
	       x->end_stack == y->end_stack && x->misuse_stack == y->misuse_stack;
}

struct interval *interval_create(uint32_t number, struct timeline *timeline)
{
	struct interval *interval = g_new0(struct interval, 1);

	interval->number = number;
	interval->changes = g_hash_table_new_full(change_hash, change_equal, g_free, NULL);
	interval->handle_changes = g_hash_table_new_full(handle_change_hash, handle_change_equal, g_free, NULL);
	interval->pool_peaks = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	interval->timeline = timeline;
	interval->steps = array_new(sizeof(struct step), NULL);
	return interval;
}

void interval_destroy(struct interval *interval)
{
	g_hash_table_unref(interval->changes);
	g_hash_table_unref(interval->handle_changes);
	g_hash_table_unref(interval->pool_peaks);
	g_array_unref(interval->steps);
	g_free(interval->closing.label);
	g_free(interval);
}

void interval_add(struct interval *interval, struct change change)
{
	if (!change.bytes && !change.blocks)
		return;

	struct change *sum = g_hash_table_lookup(interval->changes, &change);

	change.interval = interval->number;
	if (!sum) {
		g_hash_table_add(interval->changes, g_memdup2(&change, sizeof(change)));
		return;
	}
	sum->bytes += change.bytes;
	sum->blocks += change.blocks;
	if (!sum->bytes && !sum->blocks)
		g_hash_table_remove(interval->changes, sum);
}

void interval_add_handles(struct interval *interval, const struct handle_change *origin, struct handle_counts counts)
{
	struct handle_change *sum = g_hash_table_lookup(interval->handle_changes, origin);

	if (!sum) {
		sum = g_memdup2(origin, sizeof(*origin));
		sum->interval = interval->number;
		sum->counts = (struct handle_counts){ 0 };
		g_hash_table_add(interval->handle_changes, sum);
	}
	handle_counts_add(&sum->counts, &counts);
}

void interval_add_step(struct interval *interval, struct step step)
{
	struct timeline *timeline = interval->timeline;

	if (!timeline->least_bytes || ABS(step.bytes) < timeline->least_bytes || timeline->steps++ >= MAX_STEPS)
		return;
	step.interval = interval->number;
	step.time_ns -= timeline->origin_ns;
	g_array_append_val(interval->steps, step);
}

void interval_note_live(struct interval *interval, int64_t heap, int64_t mapped, uint64_t stack)
{
	int64_t live[PEAK_KINDS] = { [PEAK_HEAP] = heap, [PEAK_MMAP] = mapped, [PEAK_BOTH] = heap + mapped };

	if (heap + mapped > interval->peaks[PEAK_BOTH] ||
	    (heap + mapped == interval->peaks[PEAK_BOTH] && !interval->peak_stack))
		interval->peak_stack = stack;
	for (int i = 0; i < PEAK_KINDS; i++)
		interval->peaks[i] = MAX(interval->peaks[i], live[i]);
}

void interval_note_pool(struct interval *interval, GQuark family, int64_t live, uint64_t stack)
{
	const struct pool_peak *highest = g_hash_table_lookup(interval->pool_peaks, GUINT_TO_POINTER(family));
	struct pool_peak peak = { interval->number, family, live, stack };

	if (!highest || live > highest->bytes)
		g_hash_table_insert(interval->pool_peaks, GUINT_TO_POINTER(family), g_memdup2(&peak, sizeof(peak)));
}

/* Naming the stacks of handles that are gone again would cost more than all the rest. */
static void drop_passing_stacks(struct interval *interval)
{
	g_autoptr(GList) changes = g_hash_table_get_values(interval->handle_changes);

	for (const GList *item = changes; item; item = item->next) {
		struct handle_change change = *(struct handle_change *)item->data;
		const struct handle_counts *counts = &change.counts;

		if (counts->made != counts->ended || counts->misuses || counts->closed || counts->held)
			continue;
		g_hash_table_remove(interval->handle_changes, item->data);
		change.is_passing = true;
		change.stack = 0;
		if (counts->made)
			interval_add_handles(interval, &change, *counts);
	}
}

static void append_all(GArray *array, GHashTable *table)
{
	GHashTableIter items;
	void *item;

	g_hash_table_iter_init(&items, table);
	while (g_hash_table_iter_next(&items, NULL, &item))
		g_array_append_vals(array, item, 1);
}

void interval_move_to(struct interval *interval, struct process *records)
{
	append_all(records->changes, interval->changes);
	drop_passing_stacks(interval);
	append_all(records->handle_changes, interval->handle_changes);
	append_all(records->pool_peaks, interval->pool_peaks);
	g_array_append_vals(records->timeline, interval->steps->data, interval->steps->len);
	memcpy(interval->closing.peaks, interval->peaks, sizeof(interval->peaks));
	interval->closing.peak_stack = interval->peak_stack;
	g_array_append_val(records->markers, interval->closing);
	interval->closing.label = NULL;
}
