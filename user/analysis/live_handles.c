#include "analysis/live_handles.h"

#include <string.h>

static void type_clear(void *type)
{
	g_array_unref(((struct handle_type *)type)->sites);
	g_array_unref(((struct handle_type *)type)->misuses);
}

static struct handle_type *type_for(GArray *types, const struct handle_change *change)
{
	array_for_each(struct handle_type, type, types)
		if (type->name == change->type)
			return type;

	struct handle_type type = { change->type, change->ender, change->closer,
				    .sites = array_new(sizeof(struct handle_site), NULL),
				    .misuses = array_new(sizeof(struct misuse), NULL) };

	g_array_append_val(types, type);
	return &g_array_index(types, struct handle_type, types->len - 1);
}

static int by_site(const void *first, const void *second)
{
	const struct handle_site *a = first, *b = second;

	return compare(a->stack, b->stack) ?: compare(a->maker, b->maker);
}

static int most_first(const void *a, const void *b)
{
	return compare(((const struct handle_site *)b)->live, ((const struct handle_site *)a)->live);
}

/* Leaves one for each stack and maker that has any live, most first, and otherwise in the order in which they came. */
static void sum_sites(GArray *sites)
{
	g_autoptr(GTree) firsts = g_tree_new(by_site);
	guint kept = 0;

	array_for_each(struct handle_site, site, sites) {
		struct handle_site *first = g_tree_lookup(firsts, site);

		if (!first) {
			g_tree_insert(firsts, site, site);
			continue;
		}
		first->live += site->live;
		first->bytes += site->bytes;
		first->sampled += site->sampled;
		site->live = 0;
	}
	array_for_each(struct handle_site, site, sites)
		if (site->live)
			g_array_index(sites, struct handle_site, kept++) = *site;
	g_array_sort(g_array_set_size(sites, kept), most_first);
}

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct handle_type *)a)->name, ((const struct handle_type *)b)->name);
}

static int most_misuses_first(const void *a, const void *b)
{
	return compare(((const struct misuse *)b)->count, ((const struct misuse *)a)->count);
}

static const struct stack *stack_or_null(const struct window *window, uint64_t id)
{
	return id ? capture_stack(window->capture, id) : NULL;
}

static void add_misuse(struct handle_type *type, const struct window *window, const struct handle_change *change)
{
	struct misuse more = { change->misuser,
			       change->maker,
			       change->is_second_end,
			       stack_or_null(window, change->stack),
			       stack_or_null(window, change->end_stack),
			       stack_or_null(window, change->misuse_stack),
			       change->counts.misuses };

	array_for_each(struct misuse, misuse, type->misuses) {
		if (misuse->function == more.function && misuse->made == more.made && misuse->ended == more.ended &&
		    misuse->used == more.used) {
			misuse->count += more.count;
			return;
		}
	}
	g_array_append_val(type->misuses, more);
}

GArray *handles_measure(const struct window *window, guint from, guint to)
{
	GArray *types = array_new(sizeof(struct handle_type), type_clear);

	for_each_handle_change(change, window, from == window->from && from < to ? 0 : from, to) {
		bool is_older = change->birth < from;

		if (is_older && !change->counts.misuses)
			continue;

		struct handle_type *type = type_for(types, change);

		if (change->counts.misuses)
			add_misuse(type, window, change);
		handle_counts_add(&type->counts, is_older ?
							 &(struct handle_counts){ .misuses = change->counts.misuses } :
							 &change->counts);
		type->holder = change->holder ?: type->holder;
		if (!is_older && change->counts.made != change->counts.ended)
			g_array_append_val(type->sites,
					   ((struct handle_site){ stack_or_null(window, change->stack), change->maker,
								  change->counts.made - change->counts.ended }));
	}
	g_array_sort(types, by_name);
	array_for_each(struct handle_type, type, types) {
		sum_sites(type->sites);
		g_array_sort(type->misuses, most_misuses_first);
	}
	return types;
}

struct handle_counts *handles_at_markers(const struct window *window, const char *type)
{
	struct handle_counts *counts = g_new0(struct handle_counts, window->to - window->from + 1);

	for_each_handle_change(change, window, window->from, window->to)
		if (change->type == type)
			handle_counts_add(&counts[change->interval + 1 - window->from], &change->counts);
	for (guint i = 0; i < window->to - window->from; i++)
		handle_counts_add(&counts[i + 1], &counts[i]);
	return counts;
}

void handle_sites_merge(struct handle_type *type, struct origins *origins)
{
	g_autoptr(GHashTable) stacks = g_hash_table_new(NULL, NULL); /* the first for each origin */

	array_for_each(struct handle_site, site, type->sites) {
		void *frame = (void *)origin_of(origins, site->stack)->frame;

		site->stack = g_hash_table_lookup(stacks, frame) ?: site->stack;
		g_hash_table_insert(stacks, frame, (void *)site->stack);
	}
	sum_sites(type->sites);
}
