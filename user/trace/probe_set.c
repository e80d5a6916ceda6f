#include "trace/probe_set.h"

#include <errno.h>

#include "trace/links.h"

struct probe_set *probe_set_create(const struct programs *programs, int pid, bool without_return_probes)
{
	static uint32_t last_id;
	struct probe_set *set = g_new(struct probe_set, 1);

	*set = (struct probe_set){
		.id = ++last_id,
		.without_return_probes = without_return_probes,
		.programs = programs,
		.pid = pid,
		.links = array_new(sizeof(int), NULL),
		.armed = g_hash_table_new(NULL, NULL),
	};
	return set;
}

void probe_set_destroy(struct probe_set *set)
{
	links_close(set->links);
	g_array_unref(set->links);
	g_hash_table_unref(set->armed);
	g_free(set);
}

bool probe_set_has(const struct probe_set *set, const struct plan *plan)
{
	return g_hash_table_contains(set->armed, plan);
}

/* Without its return, an allocation cannot be counted. */
static bool is_wanted(const struct probe_set *set, const struct site *site)
{
	const struct probe *probe = &set->programs->probes[site->cookie];

	if (!set->without_return_probes)
		return true;
	return !site->at_return && (probe->action != ACTION_ALLOCATE || probe->marks_on || probe->marks_after);
}

static int attach_sites(struct probe_set *set, const struct plan *plan, guint first, bool at_return)
{
	const struct programs *programs = set->programs;
	g_autoptr(GArray) offsets = array_new(sizeof(uint64_t), NULL);
	g_autoptr(GArray) cookies = array_new(sizeof(uint64_t), NULL);
	struct link_request request = {
		.program = at_return ? programs->on_return : programs->on_site,
		.file = plan->module->fd,
		.pid = set->pid,
		.multi = programs->multi,
		.at_return = at_return,
		.offsets = offsets,
		.cookies = cookies,
	};

	for (guint i = first; i < plan->sites->len; i++) {
		const struct site *site = &g_array_index(plan->sites, struct site, i);
		uint64_t cookie = (uint64_t)set->id << 32 | site->cookie;

		if (site->at_return == at_return && is_wanted(set, site)) {
			g_array_append_val(offsets, site->file_offset);
			g_array_append_val(cookies, cookie);
		}
	}
	return links_attach(&request, set->links);
}

bool probe_set_arm(struct probe_set *set, const struct plan *plan, GError **error)
{
	guint first = GPOINTER_TO_UINT(g_hash_table_lookup(set->armed, plan));
	bool is_new = g_hash_table_insert(set->armed, (void *)plan, GUINT_TO_POINTER(plan->sites->len));
	/* Returns first, so that no entry is seen without its return. */
	int cause = attach_sites(set, plan, first, true) ?: attach_sites(set, plan, first, false);

	if (cause && cause != ESRCH)
		return fail(error, "cannot probe %s (%s): %s", plan->module->path, g_strerror(cause),
			    cause == EPERM || cause == EACCES ? "add --sudo or run as root" :
								"use a kernel built with CONFIG_UPROBE_EVENTS=y");
	return !is_new || !plan->problem ||
	       fail(error, "%s: if it is a marker's function, choose another", plan->problem);
}
