/*
 * Pairs the entries of allocator, mapping and setenv calls with their returns, and tells the program's calls
 * from those that such a function makes itself.
 */
#pragma once

#include <linux/mman.h>

#include "groups.h"
#include "stacks.h"
#include "unwind.h"

#define MAX_ALLOCATOR_STACK 65536

/* Moves the innermost pending call to t->next. */
__noinline int call_pop(struct thread *t)
{
	if (!t)
		return 0;
	t->next = *innermost_call(t);
	t->pending--;
	return 0;
}

static __always_inline bool is_mapping(__u8 action)
{
	return action == ACTION_MMAP || action == ACTION_MUNMAP || action == ACTION_MREMAP;
}

/* The innermost pending call was left by longjmp, or by an exception. */
static __always_inline void call_abandon(struct thread *t)
{
	call_pop(t);
	if (t->next.action == ACTION_ALLOCATE)
		heap_abandon(t);
	else if (is_mapping(t->next.action))
		mapping_return(t, -1);
}

static __always_inline __u32 calling_module(const struct thread *t)
{
	return t->walk.depth ? t->trace.frames[0] >> FRAME_ADDRESS_BITS : 0;
}

/*
 * CPython maps and unmaps a chunk of its own stack each time a call crosses a boundary. Under sampling, walks for
 * those would cost more than all others, so they count under their caller alone.
 */
static __always_inline bool is_python_stack_chunk(struct thread *t)
{
	const struct control *state = array_at(&control, 0);

	if (t->hit.probe.action != ACTION_MMAP || argument(t, 2) != PY_STACK_CHUNK || !(argument(t, 4) & MAP_PRIVATE) ||
	    !state || !state->filter)
		return false;
	walk_stack(t, ONLY_CALLER, 0);
	return t->walk.depth && python_build_of(t->trace.frames[0]);
}

/*
 * Walks the stack, and tells whether the pending call is making this one. The stack pointer alone cannot: a
 * signal handler is also deeper, and so is later code once a longjmp has lost the return.
 */
static __always_inline bool call_is_nested(struct thread *t)
{
	const struct call *outer = innermost_call(t);

	/* At the same slot, another function is a tail call, and the same function is a new call. */
	if (t->pending && outer->site.slot == t->hit.slot && outer->probe == t->hit.index) {
		call_abandon(t);
		outer = innermost_call(t);
	}

	if (!t->pending && is_python_stack_chunk(t))
		return false;

	__u8 action = t->hit.probe.action;
	bool needs_stack = action != ACTION_MUNMAP && action != ACTION_SETENV && action != ACTION_INTERNAL;
	__u64 watched = t->pending ? outer->site.slot : needs_stack ? 0 : ONLY_CALLER;
	enum walk_end end = walk_stack(t, watched, outer->site.return_address);

	/* Out of memory, operator new calls the program's handler, and throws. Their blocks are too small to be its
	 * own. */
	if (end == WALK_WATCHED && outer->traits & CALL_THROWS && action == ACTION_ALLOCATE &&
	    t->hit.slot != outer->site.slot && requested_size(t) < outer->size) {
		walk_stack(t, 0, 0);
		return false;
	}
	if (!t->pending || t->walk.passed_watch)
		return end == WALK_WATCHED;
	/* The signal may have come in the kernel's trampoline, between the call's return and its return probe. */
	if (t->walk.passed_signal)
		return false;
	/* The walk broke off before it could tell. */
	if (end == WALK_CUT && outer->site.slot - t->walk.sp < MAX_ALLOCATOR_STACK)
		return true;
	call_abandon(t);
	return false;
}

/* Allocators map for themselves, and so does libc, thread stacks above all. In a static program only the flag tells. */
static __always_inline bool mapping_is_internal(struct thread *t)
{
	bool is_stack = t->hit.probe.action == ACTION_MMAP && argument(t, 4) & MAP_STACK;
	const struct control *state = array_at(&control, 0);
	__u64 caller = calling_module(t) - FIRST_MODULE;

	barrier_var(caller);
	if (state && caller < MAX_MODULES && state->is_allocator[caller])
		return true;
	return (t->hit.probe.flags & PROBE_IN_LIBRARY || is_stack) && t->hit.probe.module == calling_module(t);
}

/* mremap may be growing memory that was mapped before tracing began. */
static __always_inline enum answer is_older_and_anonymous(struct thread *t, __u64 address)
{
	const struct image *image = image_by_id(t->image);

	if (!image || image->held)
		return ANSWER_NO;
	if (!find_vma(t, address))
		return ANSWER_UNKNOWN;
	return !t->walk.vma.file && t->walk.vma.flags & VM_ACCESS_FLAGS;
}

/* Returns whether the call is now pending. */
__noinline int call_enter(struct thread *t, __u32 nested)
{
	if (!t)
		return 0;

	__u8 action = t->hit.probe.action;
	bool muted = nested && action == ACTION_ALLOCATE && innermost_call(t)->action == ACTION_SETENV;

	if (nested && !muted)
		return 0;
	if (t->pending >= MAX_CALLS) {
		count(t->image, COUNT_CALLS_FULL);
		return 0;
	}
	__builtin_memset(&t->next, 0, sizeof(t->next));
	t->next.site = t->walk.first;
	t->next.probe = t->hit.index;
	t->next.action = action;
	t->next.muted = muted;
	t->next.traits = t->hit.probe.signature.traits;
	if (action == ACTION_ALLOCATE) {
		t->next.stack = muted ? 0 : name_stack(t);
		heap_enter(t);
	} else if (action == ACTION_SETENV) {
		marker_with_label(t, variable_source(t), argument(t, 2));
	} else if (is_mapping(action)) {
		if (mapping_is_internal(t))
			return 0;
		t->next.stack = action == ACTION_MUNMAP ? 0 : name_stack(t);
		mapping_enter(t, action == ACTION_MREMAP ? is_older_and_anonymous(t, argument(t, 1)) : ANSWER_NO);
	}
	t->calls[t->pending++ % MAX_CALLS] = t->next;
	return 1;
}

/* At a jump to code that was not followed. Unless a probe there sees the return, the call's result is lost. */
static __always_inline void call_may_depart(struct thread *t, __u64 slot)
{
	struct call *call = innermost_call(t);

	if (t->pending && call->site.slot == slot && call->action != ACTION_INTERNAL && !call->departed) {
		call->departed = true;
		count_departures(t, 1);
	}
}

/* A function whose return address was in this slot has returned. */
static __always_inline void call_return(struct thread *t, __u64 slot, __u64 result)
{
	/* A signal handler may have jumped out of a call of its own, back into the one that it interrupted. */
	if (t->pending > 1 && innermost_call(t)->site.slot != slot &&
	    t->calls[(t->pending - 2) % MAX_CALLS].site.slot == slot)
		call_abandon(t);
	if (!t->pending || innermost_call(t)->site.slot != slot)
		return;
	call_pop(t);
	if (t->next.departed)
		count_departures(t, -1);
	if (t->next.action == ACTION_ALLOCATE)
		heap_return(t, result);
	else if (is_mapping(t->next.action))
		mapping_return(t, result);
}
