#include "trace/tracees.h"

#include "target/proc.h"

struct tracees *tracees_create(struct tracer *tracer)
{
	struct tracees *tracees = g_new0(struct tracees, 1);

	tracees->tracer = tracer;
	tracees->by_pid = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)tracee_destroy);
	tracees->lost = g_hash_table_new(NULL, NULL);
	return tracees;
}

void tracees_destroy(struct tracees *tracees)
{
	g_hash_table_unref(tracees->by_pid);
	g_hash_table_unref(tracees->lost);
	g_clear_error(&tracees->first_failure);
	g_free(tracees);
}

struct tracee *tracees_find(const struct tracees *tracees, int pid)
{
	return g_hash_table_lookup(tracees->by_pid, GINT_TO_POINTER(pid));
}

static void warn_of_unread(const struct tracees *tracees, const GError *cause)
{
	g_autofree char *message = g_strdup_printf("%u process(es) could not be joined, the last because: %s",
						   g_hash_table_size(tracees->lost), cause->message);

	collector_warn_of_all(tracees->tracer->collector, "process-unread", true, message);
}

bool tracees_join(struct tracees *tracees, int pid, enum joining how, GError **error)
{
	GError *failure = NULL;
	struct tracee *tracee = tracees_find(tracees, pid) ? NULL : tracee_join(tracees->tracer, pid, how, &failure);

	if (tracee)
		g_hash_table_insert(tracees->by_pid, GINT_TO_POINTER(pid), tracee);
	else if (failure && proc_live_thread(pid, 0) && g_hash_table_add(tracees->lost, GINT_TO_POINTER(pid)))
		warn_of_unread(tracees, failure);
	if (failure)
		g_propagate_error(error, failure);
	return !failure;
}

void tracees_join_descendants(struct tracees *tracees)
{
	g_autoptr(GHashTable) tried = g_hash_table_new(NULL, NULL);

	/* Once a parent is joined, the kernel reports its forks. So only those from before are looked for. */
	for (bool found = true; found;) {
		g_autoptr(GArray) all = proc_all();

		found = false;
		array_for_each(int, pid, all) {
			if (*pid == getpid() || tracees_find(tracees, *pid) ||
			    !tracees_find(tracees, (int)proc_status(*pid).parent_pid) ||
			    !g_hash_table_add(tried, GINT_TO_POINTER(*pid)))
				continue;
			tracees_join(tracees, *pid, JOIN_RUNNING, NULL);
			found |= tracees_find(tracees, *pid) != NULL;
		}
	}
}

static struct tracee *tracee_in(const struct tracees *tracees, uint32_t pid, uint32_t image)
{
	struct tracee *tracee = tracees_find(tracees, (int)pid);

	return tracee && tracee->image->id == image ? tracee : NULL;
}

static void take_birth(struct tracees *tracees, const struct birth_event *birth, size_t size)
{
	struct tracee *origin = tracee_in(tracees, birth->origin_pid, birth->origin);

	if (origin && birth->by_exec) {
		tracee_exec(origin, birth, size, tracees->first_failure ? NULL : &tracees->first_failure);
		return;
	}

	/* A process that had the pid before is dead, whether or not that was seen. */
	struct tracee *earlier = tracees_find(tracees, (int)birth->pid);

	if (earlier) {
		earlier->image->fate = FATE_DEAD;
		g_hash_table_remove(tracees->by_pid, GUINT_TO_POINTER(birth->pid));
	}
	g_hash_table_insert(tracees->by_pid, GUINT_TO_POINTER(birth->pid),
			    tracee_create(tracees->tracer, birth, size, origin));
}

static void take_load(struct tracees *tracees, const struct loaded_event *load)
{
	struct tracee *tracee = tracee_in(tracees, load->pid, load->image);
	struct module *module = tracee ? modules_find(tracees->tracer->modules, &load->identity) : NULL;

	if (!module)
		return;
	if (module->fd < 0 && !tracee->image->fate) /* it has no path any more, but may still be mapped */
		libraries_look(tracee->libraries, tracee->thread, NULL);
	libraries_add(tracee->libraries, module, (int64_t)load->time_ns, NULL);
}

static void take_news(struct tracees *tracees)
{
	g_autoptr(GPtrArray) news = collector_take_news(tracees->tracer->collector);

	for (guint i = 0; i < news->len; i++) {
		size_t size;
		const void *event = g_bytes_get_data(g_ptr_array_index(news, i), &size);

		if (*(const __u64 *)event == EVENT_BIRTH)
			take_birth(tracees, event, size);
		else
			take_load(tracees, event);
	}
}

struct death {
	uint32_t pid, image;
};

static void note_death(void *pid, void *data, void *deaths)
{
	const struct image *image = ((struct tracee *)data)->image;

	if (__atomic_load_n(&image->fate, __ATOMIC_ACQUIRE) == FATE_DEAD)
		g_array_append_val(deaths, ((struct death){ GPOINTER_TO_UINT(pid), image->id }));
}

static GArray *find_deaths(const struct tracees *tracees)
{
	GArray *deaths = array_new(sizeof(struct death), NULL);

	g_hash_table_foreach(tracees->by_pid, note_death, deaths);
	return deaths;
}

static void catch_up(void *pid, void *tracee, void *unused)
{
	tracee_catch_up(tracee);
}

void tracees_catch_up(struct tracees *tracees)
{
	if (tracees->stopped)
		return;

	/* First the deaths, and then the news: that way it holds all that those processes did. */
	g_autoptr(GArray) deaths = find_deaths(tracees);

	take_news(tracees);
	array_for_each(struct death, death, deaths)
		if (tracee_in(tracees, death->pid, death->image))
			g_hash_table_remove(tracees->by_pid, GUINT_TO_POINTER(death->pid));
	g_hash_table_foreach(tracees->by_pid, catch_up, NULL);
}

void tracees_stop(struct tracees *tracees)
{
	struct tracer *tracer = tracees->tracer;

	if (tracees->stopped)
		return;
	__atomic_store_n(&tracer->programs->control->following, FOLLOW_NONE, __ATOMIC_SEQ_CST);
	take_news(tracees);
	g_hash_table_remove_all(tracees->by_pid);
	if (tracer->everywhere)
		probe_set_clear(tracer->everywhere);
	tracees->stopped = true;
}
