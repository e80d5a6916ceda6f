#include "analysis/families.h"

#include <string.h>

#include "base/units.h"

static int by_name(const void *first, const void *second)
{
	GQuark a = *(const GQuark *)first, b = *(const GQuark *)second;

	return strcmp(family_name(family_whole(a)), family_name(family_whole(b))) ?:
		       strcmp(family_name(a), family_name(b));
}

static void add_once(GArray *families, GHashTable *seen, GQuark family)
{
	if (g_hash_table_add(seen, GUINT_TO_POINTER(family)))
		g_array_append_val(families, family);
}

static void add_pools(GArray *families, GHashTable *seen, const struct process *process)
{
	array_for_each(struct pool, pool, process->pools)
		add_once(families, seen, pool->family);
	array_for_each(struct pool_peak, peak, process->pool_peaks)
		add_once(families, seen, peak->family);
}

GArray *pools_of(const struct process *process)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	GArray *families = array_new(sizeof(GQuark), NULL);

	add_pools(families, seen, process);
	g_array_sort(families, by_name);
	return families;
}

int64_t pool_lost(const struct process *process, GQuark family)
{
	array_for_each(struct pool, pool, process->pools)
		if (pool->family == family_whole(family))
			return pool->lost;
	return 0;
}

static bool is_chosen(const struct families *chosen, GQuark pool)
{
	for (guint i = 0; i < chosen->count; i++)
		if (family_whole(chosen->names[i]) == pool)
			return true;
	return false;
}

static void warn_of_losses(struct capture *capture, const struct process *process, const struct families *chosen)
{
	array_for_each(struct pool, pool, process->pools) {
		g_autofree char *message = g_strdup_printf(
			"pid %d: %s call(s) of the pool %s were not seen whole: a block was freed by a function that its pack lacks, or a function's return could not be probed",
			process->pid, grouped(pool->lost), family_name(pool->family));

		if (!pool->lost)
			continue;
		warnings_add(capture->warnings, "pool-incomplete", is_chosen(chosen, pool->family), pool->lost,
			     message);
		capture->complete &= !is_chosen(chosen, pool->family);
	}
}

bool families_settle(struct capture *capture, const struct families *chosen, GError **error)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) pools = array_new(sizeof(GQuark), NULL);
	g_autoptr(GString) names = g_string_new("heap, mmap");

	for (guint i = 0; i < capture->processes->len; i++) {
		add_pools(pools, seen, g_ptr_array_index(capture->processes, i));
		warn_of_losses(capture, g_ptr_array_index(capture->processes, i), chosen);
	}
	array_for_each(struct warning, warning, capture->warnings) {
		warning->incomplete |= families_have_pool(chosen) && g_str_equal(warning->code, "handles-late");
		capture->complete &= !warning->incomplete;
	}
	g_array_sort(pools, by_name);
	array_for_each(GQuark, pool, pools)
		g_string_append_printf(names, ", %s", family_name(*pool));
	for (guint i = 0; i < chosen->count; i++)
		if (family_is_pool(chosen->names[i]) &&
		    !g_hash_table_contains(seen, GUINT_TO_POINTER(chosen->names[i])))
			return fail(error, "there is no family '%s' in the capture: use %s",
				    family_name(chosen->names[i]), names->str);
	return true;
}
