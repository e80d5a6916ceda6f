/*
 * Awaits the return of a function that makes a handle or was named by --mark-after. Such a call may recurse,
 * throw, or move to another thread with its coroutine, so it is known by its stack slot alone. One that never
 * returns stays here until the slot is used again.
 */
#pragma once

#include "groups.h"
#include "stacks.h"
#include "unwind.h"

#define MAX_AWAITED 65536

struct awaited_key {
	__u64 slot;
	__u64 image;
};

struct awaited {
	__u64 return_address;
	__u64 stack;
	__u32 marks;
	__u32 began;
	__u32 function;
	__u32 makes_handle;
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_AWAITED);
	__type(key, struct awaited_key);
	__type(value, struct awaited);
} awaited_calls SEC(".maps");

static __always_inline __u64 return_address_at(__u64 slot)
{
	return true_return_address(slot, user_word(slot));
}

/* At the function's entry. `stack` is 0 unless it makes a handle. */
__noinline int await_return(struct thread *t, __u64 stack)
{
	struct image *image = t ? image_by_id(t->image) : NULL;

	if (!image)
		return 0;

	struct awaited_key key = { t->hit.slot, t->image };
	struct awaited call = { .return_address = return_address_at(key.slot) };
	const struct awaited *outer = bpf_map_lookup_elem(&awaited_calls, &key);

	/* One awaited function may end by jumping to another. */
	if (outer && outer->return_address == call.return_address)
		call = *outer;
	call.marks |= t->hit.probe.marks_after;
	if (stack && (!call.makes_handle || call.function == t->hit.probe.function)) {
		call.makes_handle = true;
		call.function = t->hit.probe.function;
		call.stack = stack;
		call.began = clock_add(image, 0).epoch;
	}
	if (bpf_map_update_elem(&awaited_calls, &key, &call, BPF_ANY))
		count(t->image, COUNT_CALLS_FULL);
	return 0;
}

/* `seen` is false if the return itself went by unseen, and its result with it. */
__noinline int awaited_returned(struct thread *t, __u64 slot, __u64 return_address, __u64 result, __u32 seen)
{
	if (!t)
		return 0;

	struct awaited_key key = { slot, t->image };
	const struct awaited *found = bpf_map_lookup_elem(&awaited_calls, &key);

	if (t->departed.slot == slot) {
		t->departed.slot = 0;
		count_departures(t, -1);
	}
	if (!found || found->return_address != return_address)
		return 0;

	struct awaited call = *found;

	bpf_map_delete_elem(&awaited_calls, &key);
	if (call.makes_handle && seen)
		handle_made(t->image, call.function, result, call.stack, call.began);
	else if (call.makes_handle)
		count(t->image, COUNT_RESULT_UNSEEN);
	if (call.marks && !seen)
		count(t->image, COUNT_MARKER_LATE);
	return markers_for_symbols(t->image, call.marks);
}

/* At a jump through a pointer. If it leaves an awaited function, no probe may see the return. */
static __always_inline void awaited_may_depart(struct thread *t, __u64 slot)
{
	struct awaited_key key = { slot, t->image };
	const struct awaited *call = bpf_map_lookup_elem(&awaited_calls, &key);

	if (!call || call->return_address != return_address_at(slot))
		return;
	if (t->departed.slot != slot)
		count_departures(t, 1);
	t->departed = (struct call_site){ slot, call->return_address };
}

/* At the thread's next probe, before anything is counted: has the departed call returned by now? */
static __always_inline void awaited_check_departed(struct thread *t)
{
	struct awaited_key key = { t->departed.slot, t->image };
	const struct awaited *call = bpf_map_lookup_elem(&awaited_calls, &key);
	const struct probe *probe = &t->hit.probe;
	bool called_again = call && t->hit.slot == key.slot &&
			    (call->marks & probe->marks_after ||
			     (probe->action == ACTION_MAKE_HANDLE && call->function == probe->function));

	walk_stack(t, t->departed.slot, t->departed.return_address);
	if (called_again || !(t->walk.passed_watch || t->walk.passed_signal))
		awaited_returned(t, t->departed.slot, t->departed.return_address, 0, false);
}
