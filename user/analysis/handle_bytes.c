#include "analysis/handle_bytes.h"

#include "base/sums.h"

#define NO_SITE GINT_TO_POINTER(1)

/* `sites` starts with the handles' own stacks, and learns the answer for each that it is asked about. */
static struct handle_site *site_above(GHashTable *sites, const struct stack *stack)
{
	const struct stack *known = stack;

	while (known && !g_hash_table_contains(sites, known))
		known = known->caller;

	void *site = known ? g_hash_table_lookup(sites, known) : NO_SITE;

	for (; stack != known; stack = stack->caller)
		g_hash_table_insert(sites, (void *)stack, site);
	return site == NO_SITE ? NULL : site;
}

static void weigh_interval(GHashTable *sites, const struct window *window, guint birth)
{
	g_autoptr(GHashTable) live = g_hash_table_new(NULL, NULL); /* by stack */
	bool any = false;

	for_each_handle_change(change, window, birth, birth + 1) {
		void *stack = change->is_passing ? NULL : (void *)capture_stack(window->capture, change->stack);
		int64_t count = sum_add(live, stack, change->counts.made - change->counts.ended);

		any |= count > 0 && !g_str_equal(change->type, THREAD_TYPE);
	}
	for (const GSList *item = any ? window->born[birth] : NULL; item; item = item->next) {
		const struct change *change = item->data;
		struct handle_site *site = site_above(sites, capture_stack(window->capture, change->stack));

		if (site && sum_of(live, site->stack) > 0) {
			site->bytes += change->bytes;
			site->sampled += change->sampled ? change->bytes : 0;
		}
	}
}

void handles_weigh(GArray *types, const struct window *window, guint from, guint to)
{
	g_autoptr(GHashTable) sites = g_hash_table_new(NULL, NULL);

	array_for_each(struct handle_type, type, types)
		array_for_each(struct handle_site, site, type->sites)
			if (!handle_type_is_threads(type))
				g_hash_table_insert(sites, (void *)site->stack, site);
	for (guint birth = from; birth < to && g_hash_table_size(sites); birth++)
		weigh_interval(sites, window, birth);
}
