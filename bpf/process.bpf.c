/* The life of a traced process: its threads, fork, exec and death. Other processes are passed over. */
#include "events.h"
#include "groups.h"
#include "paths.h"
#include "python_thread.h"

#define MAX_ADOPTION_TRIES 8

/* From a process id, as the tracer sees it, to its image's id. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MAX_IMAGES);
	__type(key, __u32);
	__type(value, __u32);
} processes SEC(".maps");

/* Ids whose slots user space has cleared. */
struct {
	__uint(type, BPF_MAP_TYPE_QUEUE);
	__uint(max_entries, MAX_IMAGES);
	__type(value, __u32);
} free_images SEC(".maps");

/* Empty, or the cgroup to which FOLLOW_ALL is narrowed. */
struct {
	__uint(type, BPF_MAP_TYPE_CGROUP_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} cgroup SEC(".maps");

/* Per CPU is enough here: a tracepoint's program is never switched out. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct birth_event);
} births SEC(".maps");

/* The task is a number, so that the verifier checks the loop once. */
__noinline __u32 pid_of(__u64 task)
{
	struct task_struct *thread = (void *)task;

	return visible_id(BPF_CORE_READ(thread, group_leader));
}

__noinline __u32 current_pid(void)
{
	return pid_of(bpf_get_current_task());
}

static __always_inline struct image *image_of(__u32 pid)
{
	const __u32 *id = bpf_map_lookup_elem(&processes, &pid);

	return id ? image_by_id(*id) : NULL;
}

int thread_adopt(void)
{
	struct image *own = image_of(current_pid());
	struct thread *blank = array_at(&blank_thread, 0);
	__u32 id = bpf_get_current_pid_tgid();

	if (!own || !blank)
		return 0;

	__u32 image_id = own->lender ?: own->id;
	struct image *image = image_by_id(image_id);

	if (own->lender && (!image || image->id != image_id || image->fate))
		own->counters[COUNT_PROCESS_LOST] = 1;
	if (!image || image->id != image_id || !image->counting)
		return 0;
	for (int i = 0; i < MAX_ADOPTION_TRIES; i++) {
		if (bpf_map_update_elem(&threads, &id, blank, BPF_ANY))
			continue;

		struct thread *t = bpf_map_lookup_elem(&threads, &id);

		if (t) {
			t->image = image_id;
			t->owner = own->owner;
			t->borrows = own->lender;
		}
		return 1;
	}
	count(image_id, COUNT_NO_MEMORY);
	return 0;
}

static __always_inline void forget_thread(__u32 id)
{
	if (!bpf_map_delete_elem(&threads, &id))
		bpf_map_delete_elem(&python_threads, &id);
}

/* A blank image with its id, or NULL. */
static __always_inline struct image *take_image(struct control *state)
{
	__u64 fresh = __sync_fetch_and_add(&state->last_image, 1) + 1;
	__u32 id = fresh;

	if (fresh > MAX_IMAGES && bpf_map_pop_elem(&free_images, &id))
		return NULL;

	struct image *image = image_by_id(id);

	if (image) {
		image->id = id;
		image->loads = 1;
	}
	return image;
}

/* Adds the executable and the command line, and returns the event's size. After fork they are still the parent's. */
__noinline __u64 describe_program(void)
{
	struct birth_event *event = array_at(&births, 0);
	struct task_struct *task = current_task();
	struct mm_struct *mm = BPF_CORE_READ(task, mm);

	if (!event)
		return 0;
	record_file(BPF_CORE_READ(mm, exe_file), &event->executable);

	__u64 first = BPF_CORE_READ(mm, arg_start), size = BPF_CORE_READ(mm, arg_end) - first;
	__u64 offset = offsetof(struct birth_event, executable.names) + event->executable.names_size % MAX_PATH;

	barrier_var(size);
	if (size > MAX_ARGUMENTS || bpf_probe_read_user((void *)event + offset, size, (void *)first))
		return offset; /* user space asks /proc */
	return offset + size;
}

/* Puts an image in place and tells user space. Where its probes are there already, counting begins at once. */
static __always_inline bool announce(struct image *image, struct task_struct *task, __u32 origin, bool by_anchor)
{
	struct birth_event *event = array_at(&births, 0);
	__u32 pid = image->anchor, id = image->id;
	__u64 size = describe_program();

	if (event && size <= sizeof(*event) && !bpf_map_update_elem(&processes, &pid, &id, BPF_ANY)) {
		image->counting = image->armed && !image->lender;
		event->start.kind = EVENT_BIRTH;
		event->start.moment = image->counting ? clock_cut(image) : (struct moment){ .image = id };
		describe_marker(&event->start, task, SOURCE_START, true);
		event->pid = pid;
		event->parent_pid = pid_of((__u64)BPF_CORE_READ(task, real_parent));
		event->origin = origin;
		event->origin_pid = current_pid();
		event->by_exec = task == current_task();
		event->by_anchor = by_anchor;
		if (!bpf_ringbuf_output(&ring, event, size, image->held ? BPF_RB_NO_WAKEUP : BPF_RB_FORCE_WAKEUP))
			return true;
	}
	bpf_map_delete_elem(&processes, &pid);
	__builtin_memset(image, 0, sizeof(*image));
	id += MAX_IMAGES;
	bpf_map_push_elem(&free_images, &id, 0);
	return false;
}

static __always_inline void note_lost(struct control *state, struct image *origin)
{
	if (origin && origin->owner)
		__sync_fetch_and_add(&origin->counters[COUNT_PROCESS_LOST], 1);
	else
		__sync_fetch_and_add(&state->lost_processes, 1);
}

/* Whether FOLLOW_ALL covers the current process, as it is now. The tracer and its namers are left out. */
__noinline int is_selected(__u32 pid)
{
	const struct control *state = array_at(&control, 0);
	struct task_struct *task = current_task();
	char name[NAME_SIZE];

	if (!state || state->following != FOLLOW_ALL || !pid || pid == state->tracer_pid ||
	    pid_of((__u64)BPF_CORE_READ(task, real_parent)) == state->tracer_pid ||
	    bpf_get_current_comm(name, sizeof(name)))
		return false;
	return bpf_current_task_under_cgroup(&cgroup, 0) && name_matches(&state->names, name);
}

static __always_inline void start_thread(__u32 child)
{
	const struct image *image = image_of(current_pid());
	__u32 id = bpf_get_current_pid_tgid();
	struct thread *t = image ? bpf_map_lookup_elem(&threads, &id) : NULL;

	if (image)
		thread_changed(image->id, EVENT_THREAD_STARTED, child, t ? t->starting_stack : 0);
	if (t)
		t->starting_stack = 0;
}

SEC("raw_tp/sched_process_fork")
int on_fork(struct bpf_raw_tracepoint_args *context)
{
	struct task_struct *parent = (void *)context->args[0], *child = (void *)context->args[1];
	struct control *state = array_at(&control, 0);

	if (!state || !BPF_CORE_READ(child, mm))
		return 0;
	if (BPF_CORE_READ(child, pid) != BPF_CORE_READ(child, tgid)) {
		start_thread(BPF_CORE_READ(child, pid));
		return 0;
	}

	__u32 pid = current_pid();
	struct image *origin = image_of(pid);
	bool everywhere = state->following == FOLLOW_ALL;

	if (origin ? state->following == FOLLOW_NONE : !is_selected(pid))
		return 0;

	bool shares_memory = BPF_CORE_READ(child, mm) == BPF_CORE_READ(parent, mm);

	if (shares_memory && !origin)
		return 0;

	struct image *image = take_image(state);

	if (image) {
		image->anchor = pid_of((__u64)child);
		image->owner = everywhere ? 0 : image->id;
		image->armed = everywhere;
	}
	if (image && origin) {
		image->held = origin->held && BPF_CORE_READ(child, ptrace);
		image->lender = shares_memory ? origin->lender ?: origin->id : 0;
	}
	if (!image || !announce(image, child, origin ? origin->id : 0, false))
		note_lost(state, origin);
	return 0;
}

static __always_inline void end_image(struct image *image, enum fate fate)
{
	if (image->unreported)
		__sync_fetch_and_add(&image->counters[COUNT_LIBRARY_LOST], 1);
	image->fate = fate;
	if (!image->held)
		notify_tracer();
}

SEC("raw_tp/sched_process_exec")
int on_exec(struct bpf_raw_tracepoint_args *context)
{
	__u32 pid = current_pid(), old_thread = context->args[1];
	struct control *state = array_at(&control, 0);
	struct image *origin = image_of(pid);
	struct task_struct *task = current_task();

	forget_thread(old_thread);

	bool wanted = (origin && origin->owner) || is_selected(pid);

	if (!state || (!origin && !wanted))
		return 0;

	struct image *image = wanted ? take_image(state) : NULL;
	bool by_anchor = origin && origin->anchor == pid && old_thread == (__u32)bpf_get_current_pid_tgid();

	if (image) {
		image->anchor = pid;
		image->armed = true;
	}
	if (origin)
		marker_end(origin->id, false);
	if (image && origin && origin->owner) {
		image->owner = origin->owner;
		image->held = origin->held && BPF_CORE_READ(task, ptrace);
		image->armed = origin->armed && by_anchor;
	}
	if (origin)
		end_image(origin, FATE_EXECED);
	if (image && announce(image, task, origin ? origin->id : 0, by_anchor))
		return 0;
	if (wanted)
		note_lost(state, origin);
	bpf_map_delete_elem(&processes, &pid);
	if (origin)
		origin->fate = FATE_DEAD; /* for all that the tracer will see */
	return 0;
}

SEC("raw_tp/sched_process_exit")
int on_exit(void *context)
{
	__u32 pid = current_pid(), thread = bpf_get_current_pid_tgid();
	struct image *image = image_of(pid);
	struct task_struct *task = current_task();
	struct signal_struct *group = BPF_CORE_READ(task, signal);

	forget_thread(thread);
	if (!image)
		return 0;

	/* Otherwise it was still running when its program ended. */
	bool leaves_alone =
		!(BPF_CORE_READ(group, flags) & SIGNAL_GROUP_EXIT) && !BPF_CORE_READ(group, group_exec_task);

	if (leaves_alone)
		thread_changed(image->id, EVENT_THREAD_ENDED, thread, 0);
	if (!BPF_CORE_READ(group, live.counter)) {
		/* Two threads may both find that none is left. */
		if (bpf_map_delete_elem(&processes, &pid))
			return 0;
		marker_end(image->id, true);
		end_image(image, FATE_DEAD);
	} else if (leaves_alone && visible_id(task) == image->anchor) {
		if (image->counting && image->owner)
			__sync_fetch_and_add(&image->counters[COUNT_LEADER_EXITED], 1);
		image->anchor = 0;
		notify_tracer();
	}
	return 0;
}
