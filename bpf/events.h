/* The ring to user space, and the cuts that pass through it. */
#pragma once

#include "thread.h"

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, PAGE_SIZE); /* user space sets the size */
} ring __weak SEC(".maps");

/*
 * Takes room for a cut's event. The room comes first, so that every cut taken is also reported: user space
 * puts cuts in order by epoch, and would wait for a missing one. Nothing may sleep before cut_submit().
 */
static __always_inline struct cut_event *cut_reserve(__u32 image_id, enum event_kind kind, __u64 size)
{
	struct cut_event *event = bpf_ringbuf_reserve(&ring, size, 0);

	if (!event) {
		count(image_id, COUNT_RING_FULL);
		return NULL;
	}
	__builtin_memset(event, 0, sizeof(*event));
	event->kind = kind;
	return event;
}

static __always_inline void cut_submit(__u32 image_id, struct cut_event *event)
{
	struct image *image = image_by_id(image_id);

	if (image)
		event->moment = clock_cut(image);
	/* User space looks every few milliseconds, which is cheaper for the target than waking it. */
	bpf_ringbuf_submit(event, BPF_RB_NO_WAKEUP);
}

static __always_inline void describe_marker(struct cut_event *event, struct task_struct *task, __u32 source,
					    bool has_memory)
{
	event->marker.time_ns = bpf_ktime_get_ns();
	read_resident(has_memory ? BPF_CORE_READ(task, mm) : NULL, &event->marker);
	event->marker.threads = BPF_CORE_READ(task, signal, nr_threads);
	event->marker.source = source;
}

static __always_inline void notify_tracer(void)
{
	__u64 kind = EVENT_NOTICE;

	bpf_ringbuf_output(&ring, &kind, sizeof(kind), BPF_RB_FORCE_WAKEUP);
}
