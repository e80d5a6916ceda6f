/*
 * The two programs that every uprobe runs. One instruction can play several parts (a function's entry, a marker,
 * another function's exit), and a single program takes them in a fixed order, for one trap.
 */
#include "awaited.h"
#include "calls.h"
#include "loader.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, MAX_PROBES);
	__type(key, __u32);
	__type(value, struct probe);
} probes SEC(".maps");

static __always_inline bool is_owner(const struct thread *t, union cookie cookie)
{
	return cookie.owner == t->owner || cookie.owner == ANY_OWNER;
}

static __always_inline void enter_filter_site(struct thread *t)
{
	const struct image *image = image_by_id(t->image);

	if (!image || image->unfiltered)
		return;
	if (t->hit.probe.action == ACTION_SAMPLE_FREED) {
		heap_free(t);
	} else if (t->hit.probe.action == ACTION_SAMPLE_MOVING) {
		sample_moving(t);
	} else if (!argument(t, 1)) { /* no new block */
		sample_taken(t, 0, false);
	} else if (!call_is_nested(t)) {
		sample_taken(t, name_stack(t), false);
	} else if (innermost_call(t)->action == ACTION_SETENV) {
		sample_taken(t, 0, true);
	}
}

static __always_inline void enter_function(struct thread *t)
{
	switch (t->hit.probe.action) {
	case ACTION_FREE:
		heap_free(t);
		break;
	case ACTION_SAMPLED:
	case ACTION_SAMPLE_MOVING:
	case ACTION_SAMPLE_FREED:
		enter_filter_site(t);
		break;
	case ACTION_FREE_ALL:
		count(t->image, COUNT_FREE_ALL);
		break;
	case ACTION_SETENV:
		if (!variable_source(t))
			break;
		/* fall through */
	case ACTION_ALLOCATE:
	case ACTION_INTERNAL:
	case ACTION_MMAP:
	case ACTION_MUNMAP:
	case ACTION_MREMAP:
		call_enter(t, call_is_nested(t));
		break;
	case ACTION_START_THREAD:
		walk_stack(t, 0, 0);
		t->starting_stack = name_stack(t);
		break;
	case ACTION_END_THREAD:
		thread_changed(t->image, EVENT_THREAD_ENDED, bpf_get_current_pid_tgid(), 0);
		break;
	case ACTION_MARK:
		marker_with_label(t, SOURCE_HEADER, argument(t, 1));
		break;
	case ACTION_UNSETENV:
		if (variable_source(t) == SOURCE_TESTS)
			marker_plain(t->image, SOURCE_TESTS, true);
		break;
	case ACTION_CODE_FREED:
		code_forget(t->image, argument(t, 1));
		break;
	case ACTION_LOADER:
		libraries_changed(t);
		break;
	case ACTION_END:
		if (!t->borrows)
			marker_end(t->image, true);
		break;
	}
}

/* Returns whether the call is to be awaited. The walks begin here, as they take all the frames that BPF allows. */
static __always_inline bool enter_pack_function(struct thread *t)
{
	const struct duty *duty = array_at(&duties, t->hit.probe.duty);
	const struct control *state = array_at(&control, 0);
	__u32 circles = 0;
	__u64 stack = 0;

	if (!duty || !state)
		return false;
	if (duty->has_circles) {
		walk_stack(t, ONLY_CALLER, 0);

		__u64 caller = calling_module(t) - FIRST_MODULE;

		barrier_var(caller);
		circles = caller < MAX_MODULES ? state->circles[caller] : 0;
	}
	if (pack_needs_stack(t, circles)) {
		walk_stack(t, 0, 0);
		stack = name_stack(t);
	}
	return pack_enter(t, stack, circles);
}

SEC("uprobe.s")
int on_site(struct pt_regs *regs)
{
	union cookie cookie = { .word = bpf_get_attach_cookie(regs) };
	const struct probe *probe = array_at(&probes, cookie.probe);

	if (!probe)
		return 0;

	struct thread *t = current_thread();

	if (!t || !is_owner(t, cookie))
		return 0;
	/* The kernel runs the links on one instruction newest first. */
	if (t->hit.pc == arch_pc(regs) && t->hit.generation > cookie.generation)
		return 0;
	t->hit.probe = *probe;
	t->hit.index = cookie.probe;
	t->hit.generation = cookie.generation;
	t->hit.pc = arch_pc(regs);
	t->hit.bp = arch_bp(regs);
	t->hit.bx = arch_bx(regs);
	t->hit.slot = arch_sp(regs) + probe->stack_growth;
	arch_arguments(regs, t->hit.arguments);

	/* Only at an entry is the slot known, and with it the way up the stack. */
	if (t->departed.slot && (probe->action || probe->duty || probe->marks_on || probe->marks_after))
		awaited_check_departed(t);
	if (probe->marks_on)
		markers_for_symbols(t->image, probe->marks_on);
	enter_function(t);

	bool for_pack = probe->duty && enter_pack_function(t);

	if (for_pack || probe->marks_after)
		await_return(t, for_pack);
	if (probe->flags & PROBE_DEPARTURE) {
		call_may_depart(t, arch_sp(regs));
		awaited_may_depart(t, arch_sp(regs));
	}
	if (probe->flags & PROBE_EXIT) {
		__u64 result = arch_result(regs);
		__u64 return_address = return_address_at(arch_sp(regs));

		barrier_var(result); /* or clang picks between two kinds of pointer, which the verifier forbids */
		if (probe->flags & PROBE_COPYING)
			result = argument(t, 1);
		/* A call that threw is still pending, and another function may end at this instruction too. */
		if (t->pending && innermost_call(t)->site.slot == arch_sp(regs) &&
		    innermost_call(t)->site.return_address != return_address)
			call_abandon(t);
		call_return(t, arch_sp(regs), result);
		awaited_returned(t, arch_sp(regs), return_address, result, true);
	}
	return 0;
}

/* A return probe. The cookie's probe is 0 on an allocator, and 1 on a tail call to a function that cannot throw. */
SEC("uprobe.s")
int on_return(struct pt_regs *regs)
{
	struct thread *t = current_thread();
	union cookie cookie = { .word = bpf_get_attach_cookie(regs) };
	__u64 slot = arch_sp(regs) - RETURN_ADDRESS_SIZE;

	if (!t || !is_owner(t, cookie))
		return 0;
	call_return(t, slot, arch_result(regs));
	if (cookie.probe)
		awaited_returned(t, slot, arch_pc(regs), arch_result(regs), true);
	return 0;
}
