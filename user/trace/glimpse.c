#include "trace/glimpse.h"

#include "base/sums.h"

#define SITES_TOP 1000

static void site_clear(void *site)
{
	g_clear_pointer(&((struct glimpsed_site *)site)->frames, g_array_unref);
}

static int largest_first(const void *a, const void *b)
{
	return compare(ABS(((const struct glimpsed_site *)b)->bytes), ABS(((const struct glimpsed_site *)a)->bytes));
}

static void add_sites(struct glimpse *glimpse, const struct interval *interval)
{
	g_autoptr(GHashTable) sums = g_hash_table_new(NULL, NULL);
	GHashTableIter each;
	struct change *change;
	void *stack, *bytes;

	g_hash_table_iter_init(&each, interval->changes);
	while (g_hash_table_iter_next(&each, (void **)&change, NULL)) {
		if (family_is_pool(change->family))
			continue;
		sum_add(sums, GSIZE_TO_POINTER(change->stack), change->bytes);
		glimpse->bytes += change->bytes;
	}
	g_hash_table_iter_init(&each, sums);
	while (g_hash_table_iter_next(&each, &stack, &bytes))
		if (bytes)
			g_array_append_val(glimpse->sites, ((struct glimpsed_site){ (int64_t)GPOINTER_TO_SIZE(bytes),
										    GPOINTER_TO_SIZE(stack) }));
}

struct glimpse *glimpse_create(struct history *history, const struct stack_tree *stacks)
{
	const struct interval *interval = history_open_interval(history);

	if (!interval)
		return NULL;

	struct glimpse glimpse = { process_create(history_records(history)), g_strdup(history_last_label(history)),
				   .sites = array_new(sizeof(struct glimpsed_site), site_clear) };

	add_sites(&glimpse, interval);
	g_array_sort(glimpse.sites, largest_first);
	g_array_set_size(glimpse.sites, MIN(glimpse.sites->len, SITES_TOP));
	array_for_each(struct glimpsed_site, site, glimpse.sites) {
		uint64_t stack = site->stack, frame;

		site->frames = array_new(sizeof(frame), NULL);
		stack_tree_take_thread(stacks, &stack);
		while (site->frames->len <= MAX_FRAMES && stack_tree_pop(stacks, &stack, &frame))
			g_array_append_val(site->frames, frame);
	}
	return g_memdup2(&glimpse, sizeof(glimpse));
}

void glimpse_destroy(struct glimpse *glimpse)
{
	process_destroy(glimpse->process);
	g_free(glimpse->marker);
	g_array_unref(glimpse->sites);
	g_free(glimpse);
}
