/*
 * Awaits the return of a pack's function, or of one that --mark-after names. Such a call may recurse, throw, or
 * move to another thread with its coroutine, so it is known by its stack slot alone. One that never returns stays
 * here until the slot is used again.
 */
#pragma once

#include "groups.h"
#include "pack_call.h"
#include "stacks.h"
#include "unwind.h"

#define MAX_AWAITED 65536
#define MAX_LEVELS 4 /* of packs' functions that end by jumping to one another, and so share a slot */

struct awaited_key {
	__u64 slot;
	__u32 image;
	__u32 level; /* of a pack's call, outermost first */
};

struct awaited {
	__u64 return_address;
	__u32 marks;
	__u32 levels;
	__u64 duties; /* 16 bits for each level, innermost lowest */
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_AWAITED);
	__type(key, struct awaited_key);
	__type(value, struct awaited);
} awaited_calls SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_AWAITED);
	__type(key, struct awaited_key);
	__type(value, struct pack_call);
} pack_calls SEC(".maps");

static __always_inline __u64 return_address_at(__u64 slot)
{
	return true_return_address(slot, user_word(slot));
}

static __always_inline bool awaits_duty(const struct awaited *call, __u16 duty)
{
	for (__u32 i = 0; i < MAX_LEVELS; i++)
		if (duty && (__u16)(call->duties >> 16 * i) == duty)
			return true;
	return false;
}

/* Otherwise the call that is awaited in this slot has thrown. */
static __always_inline bool has_passed_on(const struct awaited *call, __u16 to)
{
	const struct duty *last = array_at(&duties, (__u16)call->duties);

	return last && last->passes_on && !awaits_duty(call, to);
}

__noinline int keep_pack_call(struct thread *t, __u32 level)
{
	if (!t)
		return 0;

	struct pack_call copy = t->pack.call; /* Linux 6.1 takes no key or value through a function's argument */

	return !bpf_map_update_elem(&pack_calls, &(struct awaited_key){ t->hit.slot, t->image, level }, &copy, BPF_ANY);
}

/* At the function's entry. `for_pack` is what pack_enter() has just returned. */
__noinline int await_return(struct thread *t, __u32 for_pack)
{
	if (!t)
		return 0;

	struct awaited_key key = { t->hit.slot, t->image };
	struct awaited call = { .return_address = return_address_at(key.slot) };
	const struct awaited *outer = bpf_map_lookup_elem(&awaited_calls, &key);

	/* One awaited function may end by jumping to another. */
	if (outer && outer->return_address == call.return_address)
		call = *outer;
	call.marks |= t->hit.probe.marks_after;
	if (for_pack) {
		__u32 level = call.levels && has_passed_on(&call, t->hit.probe.duty) ? call.levels : 0;

		if (level < MAX_LEVELS && keep_pack_call(t, level)) {
			call.duties = (level ? call.duties << 16 : 0) | t->hit.probe.duty;
			call.levels = level + 1;
		} else {
			count(t->image, COUNT_CALLS_FULL);
		}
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

	__u32 marks = found->marks, levels = found->levels;

	bpf_map_delete_elem(&awaited_calls, &key);
	for (__u32 level = MAX_LEVELS; level-- > 0;) {
		key.level = level;

		const struct pack_call *call = level < levels ? bpf_map_lookup_elem(&pack_calls, &key) : NULL;

		if (!call)
			continue;
		t->pack.call = *call;
		bpf_map_delete_elem(&pack_calls, &key);
		pack_return(t, result, seen);
	}
	if (marks && !seen)
		count(t->image, COUNT_MARKER_LATE);
	return markers_for_symbols(t->image, marks);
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
	bool called_again =
		call && t->hit.slot == key.slot && (call->marks & probe->marks_after || awaits_duty(call, probe->duty));

	walk_stack(t, t->departed.slot, t->departed.return_address);
	if (called_again || !(t->walk.passed_watch || t->walk.passed_signal))
		awaited_returned(t, t->departed.slot, t->departed.return_address, 0, false);
}
