/* Names a walked stack by a hash, and sends user space the frames that it has not seen above those callers. */
#pragma once

#include "events.h"

#define SENT_BITS 20
#define FOLD_RUN 16

/* The stacks that user space has. One that is pushed out is merely sent again, so this cannot fill up. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1 << SENT_BITS);
	__type(key, __u32);
	__type(value, __u64);
} sent_stacks SEC(".maps");

static __always_inline __u64 *sent_slot(__u64 stack)
{
	return array_at(&sent_stacks, stack >> (64 - SENT_BITS));
}

static __always_inline __u64 frame_at(const struct thread *t, __u64 index)
{
	barrier_var(index);
	return index <= MAX_FRAMES ? t->trace.frames[index] : 0;
}

/* Several to a turn of the loop, which costs more than the arithmetic. */
static long fold_frames(__u32 index, struct thread_ref *ref)
{
	struct thread *t = ref->thread;
	__u64 stack = t->walk.stack, next = (__u64)t->walk.depth - 1 - index * FOLD_RUN;

	for (int i = 0; i < FOLD_RUN; i++, next--) {
		barrier_var(next);
		if (next > MAX_FRAMES)
			break;
		stack = stack_push(stack, t->trace.frames[next]);
	}
	t->walk.stack = stack;
	return 0;
}

static long count_new_frame(__u32 index, struct thread_ref *ref)
{
	struct thread *t = ref->thread;
	const __u64 *sent = sent_slot(t->walk.stack);

	if (!sent || *sent == t->walk.stack)
		return 1;
	t->walk.stack = stack_pop(t->walk.stack, frame_at(t, index));
	t->walk.new_frames++;
	return 0;
}

static long note_sent_frame(__u32 index, struct thread_ref *ref)
{
	struct thread *t = ref->thread;
	__u64 *sent = sent_slot(t->walk.stack);

	if (sent)
		*sent = t->walk.stack;
	t->walk.stack = stack_pop(t->walk.stack, frame_at(t, index));
	return 0;
}

/* Leaves the last eighth of the ring to cuts: a stack can be sent again, and a marker cannot. */
static __always_inline bool ring_has_room(void)
{
	return bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) < bpf_ringbuf_query(&ring, BPF_RB_RING_SIZE) / 8 * 7;
}

static __always_inline __u64 name_frames(struct thread *t)
{
	struct image *image = image_by_id(t->image);

	if (!image)
		return 0;

	struct walk *w = &t->walk;
	struct thread_ref ref = { t };
	__u64 depth = w->depth;

	__sync_fetch_and_add(&image->walks, 1);
	__sync_fetch_and_add(&image->frames, depth);
	if (w->end != WALK_COMPLETE && depth <= MAX_FRAMES) {
		t->trace.frames[depth] = FRAME_CUT;
		w->depth++;
		if (w->end != WALK_GOING) /* or no more was wanted */
			count(t->image, COUNT_STACK_CUT);
	}
	w->stack = 0;
	bpf_loop((w->depth + FOLD_RUN - 1) / FOLD_RUN, fold_frames, &ref, 0);
	t->trace.kind = EVENT_STACK;
	t->trace.stack = w->stack;

	w->new_frames = 0;
	bpf_loop(w->depth, count_new_frame, &ref, 0);

	__u64 size = offsetof(struct stack_event, frames) + w->new_frames * sizeof(__u64);

	barrier_var(size);
	if (!w->new_frames || size > sizeof(t->trace))
		return t->trace.stack;
	if (!ring_has_room() || bpf_ringbuf_output(&ring, &t->trace, size, BPF_RB_NO_WAKEUP)) {
		count(t->image, COUNT_RING_FULL);
		return t->trace.stack;
	}
	/* Only now, or another thread could build on frames that were never sent. */
	w->stack = t->trace.stack;
	bpf_loop(w->new_frames, note_sent_frame, &ref, 0);
	return t->trace.stack;
}

/* The name lies inside the frames, so that all threads share those. */
__noinline __u64 add_thread_name(__u32 image_id, __u64 stack)
{
	__u64 ids = bpf_get_current_pid_tgid(), name[2];

	if (ids >> 32 == (__u32)ids || bpf_get_current_comm(name, sizeof(name)))
		return stack;

	__u64 low = FRAME_THREAD | (name[0] & ((1ull << THREAD_NAME_BITS) - 1));
	__u64 high = FRAME_THREAD | name[0] >> THREAD_NAME_BITS | name[1] << (64 - THREAD_NAME_BITS);
	__u64 named = stack_push(stack_push(stack, low), high);
	__u64 event[] = { EVENT_STACK, named, high, low };
	__u64 *sent = sent_slot(named);

	if (!sent || *sent == named)
		return named;
	if (ring_has_room() && !bpf_ringbuf_output(&ring, event, sizeof(event), BPF_RB_NO_WAKEUP))
		*sent = named;
	else
		count(image_id, COUNT_RING_FULL);
	return named;
}

/* After walk_stack(). */
__noinline __u64 name_stack(struct thread *t)
{
	return t ? add_thread_name(t->image, name_frames(t)) : 0;
}
