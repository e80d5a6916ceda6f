/* The life of a traced process: its threads, its libraries, exec and death. Other processes are passed over. */
#include <asm/signal.h>

#include "events.h"
#include "groups.h"

#define MAX_ADOPTION_TRIES 8

/* From a process id, as the tracer sees it, to its image's id. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MAX_IMAGES);
	__type(key, __u32);
	__type(value, __u32);
} processes SEC(".maps");

/* From a thread id, as the tracer sees it, to the signal that was raised to hold that thread. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1024);
	__type(key, __u32);
	__type(value, __u32);
} holds SEC(".maps");

/* Zeros, since a new entry needs something to be copied from. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct thread);
} blank_thread SEC(".maps");

__noinline __u32 current_pid(void)
{
	struct task_struct *task = current_task();

	return visible_id(BPF_CORE_READ(task, group_leader));
}

__noinline __u32 current_image(void)
{
	__u32 pid = current_pid();
	__u32 *image = bpf_map_lookup_elem(&processes, &pid);

	return image ? *image : 0;
}

int thread_adopt(void)
{
	__u32 image_id = current_image(), id = bpf_get_current_pid_tgid();
	struct image *image = image_by_id(image_id);
	struct thread *blank = array_at(&blank_thread, 0);

	if (!image_id || !image || !image->counting || !blank)
		return 0;
	for (int i = 0; i < MAX_ADOPTION_TRIES; i++) {
		if (bpf_map_update_elem(&threads, &id, blank, BPF_ANY))
			continue;

		struct thread *t = bpf_map_lookup_elem(&threads, &id);

		if (t) {
			t->image = image_id;
			t->links = image->links;
		}
		return 1;
	}
	count(image_id, COUNT_NO_MEMORY);
	return 0;
}

/*
 * Stops the thread, under ptrace, until the tracer has probed the new library. The signal is one that is
 * ignored by default, so it does no harm if the tracer dies, and one that the thread has not blocked, so it is
 * never left pending for the program to find.
 */
static __always_inline bool hold_thread(void)
{
	struct task_struct *task = current_task();
	__u64 unblocked = ~BPF_CORE_READ(task, blocked.sig[0]) << 1;
	__u32 signal = unblocked >> SIGWINCH & 1 ? SIGWINCH : unblocked >> SIGURG & 1 ? SIGURG : 0;

	if (!signal || !BPF_CORE_READ(task, ptrace))
		return false;

	__u32 id = visible_id(task);

	if (!bpf_map_update_elem(&holds, &id, &signal, BPF_ANY) && !bpf_send_signal_thread(signal))
		return true;
	bpf_map_delete_elem(&holds, &id);
	return false;
}

int loader_hold(struct thread *t)
{
	struct image *image = t ? image_by_id(t->image) : NULL;

	if (!image)
		return 0;
	__sync_fetch_and_add(&image->loads, 1);
	return image->held && hold_thread();
}

int loader_not_held(struct thread *t)
{
	struct image *image = t ? image_by_id(t->image) : NULL;

	if (image)
		__sync_fetch_and_add(&image->unheld_loads, 1);
	notify_tracer();
	return 0;
}

SEC("raw_tp/sched_process_fork")
int on_fork(struct bpf_raw_tracepoint_args *context)
{
	struct task_struct *child = (void *)context->args[1];
	__u32 image_id = current_image();
	struct image *image = image_by_id(image_id);

	if (image_id && image && image->counting && BPF_CORE_READ(child, pid) == BPF_CORE_READ(child, tgid))
		count(image_id, COUNT_CHILDREN);
	return 0;
}

SEC("raw_tp/sched_process_exec")
int on_exec(struct bpf_raw_tracepoint_args *context)
{
	__u32 image_id = current_image(), old_id = context->args[1];
	struct image *image = image_by_id(image_id);

	if (!image_id || !image)
		return 0;
	bpf_map_delete_elem(&threads, &old_id);
	marker_end(image_id, false);
	image->execed = old_id == (__u32)bpf_get_current_pid_tgid() ? EXEC_BY_LEADER : EXEC_BY_THREAD;
	notify_tracer();
	return 0;
}

SEC("raw_tp/sched_process_exit")
int on_exit(void *context)
{
	__u32 image_id = current_image(), id = bpf_get_current_pid_tgid();
	struct image *image = image_by_id(image_id);
	struct task_struct *task = current_task();
	struct signal_struct *group = BPF_CORE_READ(task, signal);

	if (!image_id || !image)
		return 0;
	bpf_map_delete_elem(&threads, &id);
	if (!BPF_CORE_READ(group, live.counter)) {
		__u32 pid = current_pid();

		marker_end(image_id, true);
		bpf_map_delete_elem(&processes, &pid);
	} else if (image->counting && id == bpf_get_current_pid_tgid() >> 32 &&
		   !(BPF_CORE_READ(group, flags) & SIGNAL_GROUP_EXIT) && !BPF_CORE_READ(group, group_exec_task)) {
		count(image_id, COUNT_LEADER_EXITED);
	}
	return 0;
}
