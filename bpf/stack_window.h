/* Reads the stack that is being walked. */
#pragma once

#include "thread.h"

/* Copies from the address to the end of its page: that costs little more than copying one word. */
__noinline __u64 move_window(struct thread *t, __u64 address)
{
	if (!t)
		return 0;

	__u64 size = (~address & (PAGE_SIZE - 1)) + 1;

	barrier_var(size); /* keeps the test below, from which the verifier learns the bound */
	t->walk.window_size = 0;
	if (size < 8 || size > PAGE_SIZE || bpf_copy_from_user(t->window, size, (void *)address))
		return 0;
	t->walk.window_start = address;
	t->walk.window_size = size - 7;
	return 1;
}

static __always_inline __u64 window_word(const struct thread *t, __u64 offset)
{
	return copied_word(t->window, PAGE_SIZE, offset);
}

/* Ends the walk, and yields 0, if the word cannot be read. */
static __always_inline __u64 stack_word(struct thread *t, __u64 address)
{
	if (address - t->walk.window_start >= t->walk.window_size && !move_window(t, address)) {
		t->walk.end = WALK_CUT;
		return 0;
	}
	return window_word(t, address - t->walk.window_start);
}
