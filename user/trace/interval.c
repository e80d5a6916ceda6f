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

	return x->stack == y->stack && x->birth == y->birth && x->family == y->family && x->sampled == y->sampled;
}

static guint handle_change_hash(const void *key)
{
	const struct handle_change *change = key;

	return change->stack + change->birth;
}

static gboolean handle_change_equal(const void *a, const void *b)
{
	const struct handle_change *x = a, *y = b;

	return x->stack == y->stack && x->birth == y->birth && x->maker == y->maker;
}

struct interval *interval_create(uint32_t number)
{
	struct interval *interval = g_new0(struct interval, 1);

	interval->number = number;
	interval->changes = g_hash_table_new_full(change_hash, change_equal, g_free, NULL);
	interval->handle_changes = g_hash_table_new_full(handle_change_hash, handle_change_equal, g_free, NULL);
	return interval;
}

void interval_destroy(struct interval *interval)
{
	g_hash_table_unref(interval->changes);
	g_hash_table_unref(interval->handle_changes);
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

void interval_add_handles(struct interval *interval, struct handle_change change)
{
	struct handle_change *sum = g_hash_table_lookup(interval->handle_changes, &change);

	change.interval = interval->number;
	if (!sum) {
		g_hash_table_add(interval->handle_changes, g_memdup2(&change, sizeof(change)));
		return;
	}
	sum->made += change.made;
	sum->ended += change.ended;
	sum->misuses += change.misuses;
}

void interval_note_live(struct interval *interval, int64_t heap, int64_t mapped, uint64_t stack)
{
	int64_t live[ALL_FAMILIES + 1] = {
		[1 << FAMILY_HEAP] = heap, [1 << FAMILY_MMAP] = mapped, [ALL_FAMILIES] = heap + mapped
	};

	if (heap + mapped > interval->peaks[ALL_FAMILIES] ||
	    (heap + mapped == interval->peaks[ALL_FAMILIES] && !interval->peak_stack))
		interval->peak_stack = stack;
	for (size_t i = 0; i < G_N_ELEMENTS(live); i++)
		interval->peaks[i] = MAX(interval->peaks[i], live[i]);
}

static void append_all(GArray *array, GHashTable *set)
{
	GHashTableIter items;
	void *item;

	g_hash_table_iter_init(&items, set);
	while (g_hash_table_iter_next(&items, &item, NULL))
		g_array_append_vals(array, item, 1);
}

void interval_move_to(struct interval *interval, struct process *records)
{
	append_all(records->changes, interval->changes);
	append_all(records->handle_changes, interval->handle_changes);
	memcpy(interval->closing.peaks, interval->peaks, sizeof(interval->peaks));
	interval->closing.peak_stack = interval->peak_stack;
	g_array_append_val(records->markers, interval->closing);
	interval->closing.label = NULL;
}
