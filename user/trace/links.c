#include "trace/links.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/syscall.h>

#include "base/descriptors.h"
#include "target/proc.h"
#include "trace/named_probes.h"

#define UPROBE_MULTI_RETURN 1
#define CLOSING_THREADS 128

/* bpf_attr's link_create, as of Linux 6.6. libbpf 1.1 has no call for it. */
struct multi_attr {
	uint32_t program, target, attach_type, flags;
	uint64_t path, offsets, counter_offsets, cookies;
	uint32_t count, multi_flags;
	int32_t pid;
	uint32_t zero;
};

static GThreadPool *closers;

static int create_multi(struct multi_attr attr)
{
	attr.attach_type = ATTACH_UPROBE_MULTI;
	return (int)syscall(SYS_bpf, BPF_LINK_CREATE, &attr, sizeof(attr));
}

bool links_have_multi(void)
{
	static const struct bpf_insn nothing[] = { { .code = BPF_ALU64 | BPF_MOV }, { .code = BPF_JMP | BPF_EXIT } };
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = ATTACH_UPROBE_MULTI);
	auto_fd program = bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "GPL", nothing, G_N_ELEMENTS(nothing), &options);
	uint64_t offset = 0;
	/* A directory, so nothing is ever attached. */
	struct multi_attr attr = {
		.program = program, .path = (uintptr_t) "/", .offsets = (uintptr_t)&offset, .count = 1, .pid = getpid()
	};

	if (program < 0 || create_multi(attr) >= 0 || errno != EBADF)
		return false;
	/* The fix that made the filter cover threads also began to refuse a negative pid. */
	attr.pid = -1;
	return create_multi(attr) < 0 && errno == EINVAL;
}

int links_open_event(struct perf_event_attr *attr, int thread)
{
	/* An event for all processes must name a CPU, but its program runs on every one. */
	int cpu = thread == EVERY_PROCESS ? sched_getcpu() : -1;

	return (int)syscall(SYS_perf_event_open, attr, thread, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static int join_named(const struct link_request *request, guint index)
{
	int id = named_probe_id(request, index);
	struct perf_event_attr attr = { .size = sizeof(attr), .type = PERF_TYPE_TRACEPOINT, .config = id };

	return id < 0 ? -1 : links_open_event(&attr, request->thread);
}

static int attach_perf(const struct link_request *request, const char *path, guint index)
{
	g_autofree char *type = NULL;

	if (!g_file_get_contents("/sys/bus/event_source/devices/uprobe/type", &type, NULL, NULL)) {
		errno = EOPNOTSUPP;
		return -1;
	}

	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = g_ascii_strtoull(type, NULL, 10),
		.config = request->at_return,
		.uprobe_path = (uintptr_t)path,
		.probe_offset = g_array_index(request->offsets, uint64_t, index),
	};
	LIBBPF_OPTS(bpf_link_create_opts, options,
		    .perf_event.bpf_cookie = g_array_index(request->cookies, uint64_t, index));
	int event = links_open_event(&attr, request->thread);

	if (event < 0 || request->multi)
		return event;

	int link = bpf_link_create(request->program, event, BPF_PERF_EVENT, &options), cause = errno;

	close(event);
	errno = cause;
	return link;
}

static bool keep(int link, GArray *links)
{
	link = descriptor_keep(link);
	if (link >= 0)
		g_array_append_val(links, link);
	return link >= 0;
}

int links_attach(const struct link_request *request, GArray *links)
{
	g_autofree char *path = proc_fd_link(request->file);
	guint count = request->offsets->len;
	struct multi_attr attr = {
		.program = request->program,
		.path = (uintptr_t)path,
		.offsets = (uintptr_t)request->offsets->data,
		.cookies = (uintptr_t)request->cookies->data,
		.count = count,
		.multi_flags = request->at_return ? UPROBE_MULTI_RETURN : 0,
		.pid = request->pid == EVERY_PROCESS ? 0 : request->pid,
	};

	/*
	 * uprobe_multi goes by the leader, and once that has exited sets no breakpoints, though it still runs at those
	 * of others. Perf events with no program then keep them in place.
	 */
	bool needs_events = !request->multi || (request->thread != request->pid && !request->at_return);
	bool by_name = !request->multi && request->pid != EVERY_PROCESS && named_probes_available();

	g_assert(request->pid && request->thread); /* 0 would mean every process, or this one */
	if (request->multi && count && !keep(create_multi(attr), links))
		return errno;
	for (guint i = 0; needs_events && i < count; i++)
		if (!keep(by_name ? join_named(request, i) : attach_perf(request, path, i), links))
			return errno;
	return 0;
}

static void close_link(void *link, void *unused)
{
	close(GPOINTER_TO_INT(link));
}

void links_close(GArray *links)
{
	if (!closers)
		closers = g_thread_pool_new(close_link, NULL, CLOSING_THREADS, false, NULL);
	array_for_each(int, link, links)
		g_thread_pool_push(closers, GINT_TO_POINTER(*link), NULL);
	g_array_set_size(links, 0);
}

void links_wait_until_closed(void)
{
	if (closers)
		g_thread_pool_free(g_steal_pointer(&closers), false, true);
}
