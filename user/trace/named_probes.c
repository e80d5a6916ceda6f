#include "trace/named_probes.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "base/descriptors.h"
#include "shared.h"
#include "target/proc.h"

#define GROUP_PREFIX "heapdelta_"

struct named_probe {
	int id;
	int carrier; /* the link that holds the program */
};

static int tracefs = -1;
static char *group;	   /* the prefix, our pid namespace and our pid */
static GHashTable *probes; /* by name */

static bool command(const char *line)
{
	auto_fd commands = openat(tracefs, "uprobe_events", O_WRONLY | O_APPEND | O_CLOEXEC);

	return commands >= 0 && write(commands, line, strlen(line)) > 0;
}

static char *read_in_tracefs(const char *name)
{
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d/%s", tracefs, name);
	char *contents;

	return g_file_get_contents(path, &contents, NULL, NULL) ? contents : g_strdup("");
}

/* A probe that nothing has opened sets no breakpoint, and only keeps its file from being freed. */
static void delete_orphans(const char *namespace)
{
	g_autofree char *all = read_in_tracefs("uprobe_events");

	for (const char *at = all; (at = strstr(at, namespace)); at++) {
		int pid = (int)g_ascii_strtoll(at + strlen(namespace), NULL, 10);
		g_autofree char *line = g_strdup_printf("-:%.*s\n", (int)strcspn(at, " "), at);

		if (pid == getpid() || (kill(pid, 0) && errno == ESRCH))
			command(line);
	}
}

bool named_probes_available(void)
{
	struct stat namespace;

	if (probes)
		return tracefs >= 0;
	probes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);

	/* A mount of our own, which is nowhere in the tree. */
	auto_fd context = fsopen("tracefs", FSOPEN_CLOEXEC);

	if (!fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		tracefs = fsmount(context, FSMOUNT_CLOEXEC, 0);
	if (stat("/proc/self/ns/pid", &namespace) || !command("\n")) {
		close_fd(&tracefs);
		return false;
	}

	g_autofree char *ours = g_strdup_printf(GROUP_PREFIX "%lu_", namespace.st_ino);

	delete_orphans(ours);
	group = g_strdup_printf("%s%d", ours, getpid());
	return true;
}

struct carrying {
	int id, program;
	union cookie cookie;
	int link, cause;
};

/* An event must have a task, and keeps breakpoints in that task's memory while it lives. So this one ends at once. */
static void *carry(void *data)
{
	struct carrying *job = data;
	struct perf_event_attr attr = { .size = sizeof(attr), .type = PERF_TYPE_TRACEPOINT, .config = job->id };
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = job->cookie.word);
	auto_fd event = links_open_event(&attr, gettid());

	job->link = event < 0 ? -1 : descriptor_keep(bpf_link_create(job->program, event, BPF_PERF_EVENT, &options));
	job->cause = errno;
	return NULL;
}

static struct named_probe define(const char *name, const struct link_request *request, guint index)
{
	g_autofree char *line =
		g_strdup_printf("%c:%s/%s /proc/self/fd/%d:0x%lx\n", request->at_return ? 'r' : 'p', group, name,
				request->file, g_array_index(request->offsets, uint64_t, index));
	g_autofree char *id_file = g_strdup_printf("events/%s/%s/id", group, name);

	if (!command(line))
		return (struct named_probe){ -1, -1 };

	g_autofree char *id = read_in_tracefs(id_file);
	struct carrying job = { (int)g_ascii_strtoll(id, NULL, 10),
				request->program,
				{ .word = g_array_index(request->cookies, uint64_t, index) } };

	job.cookie.owner = ANY_OWNER;
	job.cookie.generation = 0;
	g_thread_join(g_thread_new("carrier", carry, &job));
	errno = job.cause;
	return (struct named_probe){ job.link < 0 ? -1 : job.id, job.link };
}

int named_probe_id(const struct link_request *request, guint index)
{
	struct stat file;

	if (fstat(request->file, &file))
		return -1;

	g_autofree char *name = g_strdup_printf("%c_%lx_%lx_%lx", request->at_return ? 'r' : 'p', file.st_dev,
						file.st_ino, g_array_index(request->offsets, uint64_t, index));
	const struct named_probe *known = g_hash_table_lookup(probes, name);

	if (known && known->id < 0)
		errno = EINVAL;
	if (known)
		return known->id;

	struct named_probe probe = define(name, request, index);

	g_hash_table_insert(probes, g_steal_pointer(&name), g_memdup2(&probe, sizeof(probe)));
	return probe.id;
}

static gboolean remove_probe(void *name, void *probe, void *unused)
{
	g_autofree char *line = g_strdup_printf("-:%s/%s\n", group, (char *)name);

	close_fd(&((struct named_probe *)probe)->carrier);
	command(line);
	return true;
}

void named_probes_remove(void)
{
	if (probes)
		g_hash_table_foreach_remove(probes, remove_probe, NULL);
}
