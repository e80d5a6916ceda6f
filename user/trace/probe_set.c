#include "trace/probe_set.h"

#include <errno.h>
#include <fcntl.h>

#include "base/descriptors.h"
#include "base/units.h"
#include "trace/links.h"

struct armed_plan {
	guint sites;
	int64_t time_ns;
	bool failed;
	int twin; /* the latest, or -1 */
};

static void armed_plan_free(void *armed)
{
	close_fd(&((struct armed_plan *)armed)->twin);
	g_free(armed);
}

static struct armed_plan *armed_of(const struct probe_set *set, const struct plan *plan)
{
	return g_hash_table_lookup(set->armed, plan);
}

struct probe_set *probe_set_create(const struct programs *programs, int pid, int thread, uint32_t owner)
{
	struct probe_set *set = g_new(struct probe_set, 1);

	*set = (struct probe_set){
		.programs = programs,
		.pid = pid,
		.thread = thread,
		.owner = owner,
		.links = array_new(sizeof(int), NULL),
		.armed = g_hash_table_new_full(NULL, NULL, NULL, armed_plan_free),
	};
	return set;
}

void probe_set_clear(struct probe_set *set)
{
	links_close(set->links);
	g_hash_table_remove_all(set->armed);
	set->thread = set->pid;
	set->generation++; /* the old links take a moment to go */
}

void probe_set_destroy(struct probe_set *set)
{
	probe_set_clear(set);
	g_array_unref(set->links);
	g_hash_table_unref(set->armed);
	g_free(set);
}

/* The kernel gives a return probe to any process that has a breakpoint on its instruction, whoever asked for that. */
static bool is_wanted(const struct probe_set *set, const struct plan *plan, const struct site *site)
{
	const struct probe *probe = &set->programs->probes[site->cookie];

	if (site->spared_by & set->circles)
		return false;
	if (site->for_heap && plan->behind_filter ? set->filtered : set->adding_heap)
		return false;
	if (!set->without_return_probes)
		return true;
	return !site->at_return &&
	       (probe->action != ACTION_ALLOCATE || probe->duty || probe->marks_on || probe->marks_after);
}

static int attach_sites(struct probe_set *set, const struct plan *plan, int file, guint first, bool at_return)
{
	const struct programs *programs = set->programs;
	g_autoptr(GArray) offsets = array_new(sizeof(uint64_t), NULL);
	g_autoptr(GArray) cookies = array_new(sizeof(uint64_t), NULL);
	struct link_request request = {
		.program = at_return ? programs->on_return : programs->on_site,
		.file = file,
		.pid = set->pid,
		.thread = set->thread,
		.multi = programs->multi,
		.at_return = at_return,
		.offsets = offsets,
		.cookies = cookies,
	};

	for (guint i = first; i < plan->sites->len; i++) {
		const struct site *site = &g_array_index(plan->sites, struct site, i);
		union cookie cookie = { .probe = site->cookie, .generation = set->generation, .owner = set->owner };

		if (site->at_return == at_return && is_wanted(set, plan, site)) {
			g_array_append_val(offsets, site->file_offset);
			g_array_append_val(cookies, cookie.word);
		}
	}
	return links_attach(&request, set->links);
}

static const char *remedy(int cause)
{
	if (cause == EPERM || cause == EACCES)
		return "add --sudo or run as root";
	if (cause == EMFILE || cause == ENFILE)
		return "raise the hard limit on open files";
	return "use a kernel built with CONFIG_UPROBE_EVENTS=y";
}

static bool attach(struct probe_set *set, const struct plan *plan, int file, guint first, GError **error)
{
	if (first == plan->sites->len)
		return true;

	/* Returns first, so that no entry is seen without its return. */
	int cause = attach_sites(set, plan, file, first, true) ?: attach_sites(set, plan, file, first, false);

	return !cause || cause == ESRCH ||
	       fail(error, "cannot probe %s (%s): %s", plan->module->path, g_strerror(cause), remedy(cause));
}

static bool attach_both(struct probe_set *set, const struct plan *plan, guint first, GError **error)
{
	int twin = armed_of(set, plan)->twin;

	return attach(set, plan, plan->module->fd, first, error) && (twin < 0 || attach(set, plan, twin, first, error));
}

bool probe_set_arm(struct probe_set *set, const struct plan *plan, GError **error)
{
	struct armed_plan *armed = armed_of(set, plan);
	bool is_new = !armed;

	if (is_new) {
		armed = g_new0(struct armed_plan, 1);
		armed->twin = -1;
		g_hash_table_insert(set->armed, (void *)plan, armed);
	}

	bool attached = attach_both(set, plan, armed->sites, error);

	armed->sites = plan->sites->len;
	armed->failed |= !attached || plan->problem;
	if (is_new)
		armed->time_ns = now_ns();
	return attached && (!is_new || !plan->problem ||
			    fail(error, "%s: if it is a marker's function, choose another", plan->problem));
}

bool probe_set_arm_twin(struct probe_set *set, const struct plan *plan, int file, GError **error)
{
	struct armed_plan *armed = armed_of(set, plan);

	set->generation++;

	bool attached = attach(set, plan, file, 0, error);

	close_fd(&armed->twin);
	armed->twin = descriptor_keep(fcntl(file, F_DUPFD_CLOEXEC, 0));
	armed->time_ns = now_ns();
	return attached;
}

int probe_set_twin(const struct probe_set *set, const struct plan *plan)
{
	return armed_of(set, plan) ? armed_of(set, plan)->twin : -1;
}

int64_t probe_set_armed_ns(const struct probe_set *set, const struct plan *plan)
{
	return armed_of(set, plan)->time_ns;
}

bool probe_set_lacks(const struct probe_set *set, const struct plan *plan)
{
	return armed_of(set, plan)->failed;
}

const struct site *probe_set_sample(const struct probe_set *set, const struct plan *plan)
{
	array_for_each(struct site, site, plan->sites)
		if (is_wanted(set, plan, site))
			return site;
	return NULL;
}

bool probe_set_unfilter(struct probe_set *set, GError **error)
{
	g_autoptr(GList) plans = g_hash_table_get_keys(set->armed);
	bool armed = true;

	set->filtered = false;
	set->adding_heap = true;
	for (const GList *item = plans; item && armed; item = item->next) {
		const struct plan *plan = item->data;

		armed = attach_both(set, plan, 0, error);
		if (plan->behind_filter)
			armed_of(set, plan)->time_ns = now_ns();
	}
	set->adding_heap = false;
	return armed;
}

bool probe_set_follow(struct probe_set *set, int thread, GError **error)
{
	g_autoptr(GList) plans = g_hash_table_get_keys(set->armed);
	g_autoptr(GArray) old = g_steal_pointer(&set->links);
	bool armed = true;

	set->links = array_new(sizeof(int), NULL);
	set->thread = thread;
	set->generation++;
	for (const GList *item = plans; item && armed; item = item->next) {
		const struct plan *plan = item->data;

		armed = attach_both(set, plan, 0, error);
		armed_of(set, plan)->sites = plan->sites->len;
	}
	links_close(old);
	return armed;
}
