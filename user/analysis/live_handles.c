#include "analysis/live_handles.h"

#include <string.h>

static void type_clear(void *type)
{
	g_array_unref(((struct handle_type *)type)->sites);
	g_array_unref(((struct handle_type *)type)->misused);
}

static struct handle_type *type_for(GArray *types, const struct handle_change *change)
{
	array_for_each(struct handle_type, type, types)
		if (type->name == change->type)
			return type;

	struct handle_type type = { change->type, change->ender, .sites = array_new(sizeof(struct handle_site), NULL),
				    .misused = array_new(sizeof(struct handle_site), NULL) };

	g_array_append_val(types, type);
	return &g_array_index(types, struct handle_type, types->len - 1);
}

static void add_live(GArray *sites, struct handle_site more)
{
	if (!more.live)
		return;
	array_for_each(struct handle_site, site, sites) {
		if (site->stack != more.stack || site->maker != more.maker)
			continue;
		site->live += more.live;
		if (!site->live)
			g_array_remove_index(sites, site - (struct handle_site *)sites->data);
		return;
	}
	g_array_append_val(sites, more);
}

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct handle_type *)a)->name, ((const struct handle_type *)b)->name);
}

static int most_first(const void *a, const void *b)
{
	return compare(((const struct handle_site *)b)->live, ((const struct handle_site *)a)->live);
}

GArray *handles_measure(const struct window *window, guint from, guint to)
{
	GArray *types = array_new(sizeof(struct handle_type), type_clear);

	array_for_each(struct handle_change, change, window->handle_changes) {
		bool is_older = change->birth < window->from && from == window->from && from < to && change->misuses;

		if ((change->birth < from && !is_older) || change->birth >= to)
			continue;

		struct handle_type *type = type_for(types, change);
		const struct stack *stack = capture_stack(window->capture, change->stack);

		type->misuses += change->misuses;
		add_live(type->misused, (struct handle_site){ stack, change->maker, change->misuses });
		if (is_older)
			continue;
		type->created += change->made;
		type->deleted += change->ended;
		add_live(type->sites, (struct handle_site){ stack, change->maker, change->made - change->ended });
	}
	g_array_sort(types, by_name);
	array_for_each(struct handle_type, type, types)
		g_array_sort(type->sites, most_first);
	return types;
}

void handle_sites_merge(struct handle_type *type, struct origins *origins)
{
	g_autoptr(GArray) apart = g_steal_pointer(&type->sites);

	type->sites = array_new(sizeof(struct handle_site), NULL);
	array_for_each(struct handle_site, site, apart) {
		array_for_each(struct handle_site, merged, type->sites)
			if (origin_of(origins, merged->stack)->frame == origin_of(origins, site->stack)->frame)
				site->stack = merged->stack;
		add_live(type->sites, *site);
	}
	g_array_sort(type->sites, most_first);
}
