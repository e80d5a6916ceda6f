/* Walks a user stack that has no frame pointers. */
#pragma once

#include "python.h"
#include "rules.h"

#define MAX_GUESSED_FRAME (1 << 20)
#define ONLY_CALLER 1 /* as the watched slot: the walk takes one frame */
#define PLAIN_RUN 16  /* the verifier checks each turn of the fast loop apart */

/* Where the caller's register is saved, or 0 if the rule does not say. */
static __always_inline __u64 saved_at(const struct walk *w, enum cfi_column column, __u64 cfa)
{
	__u8 base = w->rule.base[column];

	if (base == CFI_CFA)
		return cfa + w->rule.offset[column];
	if (base == CFI_SP || base == CFI_BP)
		return (base == CFI_SP ? w->sp : w->bp) + w->rule.offset[column];
	return 0;
}

/* 0 if it cannot be known. */
__noinline __u64 find_cfa(struct thread *t)
{
	if (!t)
		return 0;

	struct walk *w = &t->walk;
	__u64 base = 0;

	if (w->rule.cfa_base == CFI_SP)
		base = w->sp;
	else if (w->rule.cfa_base == CFI_BP)
		base = w->bp;
	else if (w->rule.cfa_base == CFI_BX)
		base = w->bx_slot ? user_word(w->bx_slot) : w->bx;
	if (!base || (w->rule.flags & CFI_GUESSED && (base & 7 || base - w->sp > MAX_GUESSED_FRAME)))
		return 0;
	base += w->rule.cfa_offset;
	return w->rule.cfa_load ? stack_word(t, base) + w->rule.cfa_load - 1 : base;
}

/* Moves the registers to the caller's frame. */
static __always_inline void apply_rule(struct thread *t, __u64 cfa)
{
	struct walk *w = &t->walk;

	w->slot = saved_at(w, CFI_COLUMN_RA, cfa);
	if (!cfa || !w->slot) {
		w->end = WALK_CUT;
		return;
	}
	if (w->rule.base[CFI_COLUMN_BX] != CFI_UNCHANGED) {
		w->bx_slot = saved_at(w, CFI_COLUMN_BX, cfa);
		w->bx = 0;
	}
	if (w->rule.base[CFI_COLUMN_BP] != CFI_UNCHANGED) {
		__u64 slot = saved_at(w, CFI_COLUMN_BP, cfa);

		w->bp = slot ? stack_word(t, slot) : 0;
	}
	w->pc = stack_word(t, w->slot);
	w->sp = cfa;
	w->interrupted = w->rule.flags & CFI_SIGNAL;
	if (w->interrupted) {
		w->passed_signal = true;
		w->slot = cfa - RETURN_ADDRESS_SIZE; /* in case it was about to run a return probe */
	}
	if (!w->pc && !w->end)
		w->end = w->rule.flags & (CFI_GUESSED | CFI_SIGNAL) ? WALK_CUT : WALK_COMPLETE;
}

/*
 * Takes the frames that need nothing but a plain, cached rule and the window as it is, which is nearly all of them.
 * It keeps the registers out of memory, and is several times faster than apply_rule(). Returns how many it took.
 */
__noinline int take_plain_frames(struct thread *t)
{
	if (!t)
		return 0;

	struct walk *w = &t->walk;
	__u64 pc = w->pc, sp = w->sp, depth = w->depth;
	int taken = 0;

	if (depth >= MAX_FRAMES - PLAIN_RUN)
		return 0;
#pragma clang loop unroll(disable)
	for (; taken < PLAIN_RUN; taken++) {
		union cfi_rule rule;
		__u64 frame;

		if (!find_rule(rule_key(w->salt, pc - 1), &frame, &rule) || rule.flags != CFI_PLAIN)
			break;

		__u64 cfa = (rule.cfa_base == CFI_SP ? sp : w->bp) + rule.cfa_offset;
		__u64 pc_at = cfa - RETURN_ADDRESS_SIZE - w->window_start;
		__u64 bp_at = cfa + rule.offset[CFI_COLUMN_BP] - w->window_start;
		__u64 caller = window_word(t, pc_at);

		if (pc_at >= w->window_size || bp_at >= w->window_size) {
			w->next_window = cfa + (rule.offset[CFI_COLUMN_BP] ?: -RETURN_ADDRESS_SIZE);
			break;
		}
		if (!caller)
			break;
		if (rule.offset[CFI_COLUMN_BP])
			w->bp = window_word(t, bp_at);
		if (rule.offset[CFI_COLUMN_BX])
			w->bx_slot = cfa + rule.offset[CFI_COLUMN_BX];
		t->trace.frames[depth + taken] = frame;
		pc = caller;
		sp = cfa;
	}
	w->pc = pc;
	w->sp = sp;
	w->slot = taken ? sp - RETURN_ADDRESS_SIZE : w->slot;
	w->depth += taken;
	return taken;
}

static long walk_frame(__u32 index, struct thread_ref *ref)
{
	struct thread *t = ref->thread;
	struct walk *w = &t->walk;

	if (!w->watch.slot && !w->interrupted && (w->depth || !w->skipped_module)) {
		w->next_window = 0;

		int taken = take_plain_frames(t);

		/* A frame that straddles two pages stops the fast loop a second time, and goes the slow way. */
		if (taken == PLAIN_RUN || (taken && w->next_window && move_window(t, w->next_window)))
			return 0;
	}
	if (!take_cached_rule(w) && !derive_rule(t)) {
		w->end = WALK_CUT;
		return 1;
	}
	if (!index && !w->depth)
		w->first.return_address = w->pc;
	if (w->slot == w->watch.slot && w->pc == w->watch.return_address) {
		w->passed_watch = true;
		if (!w->passed_signal) {
			w->end = WALK_WATCHED;
			return 1;
		}
	}

	__u64 depth = w->depth;

	if (depth >= MAX_FRAMES)
		return 1;
	t->trace.frames[depth] = w->frame;
	if (depth || !w->skipped_module || w->frame >> FRAME_ADDRESS_BITS != w->skipped_module)
		w->depth = depth + 1;
	if (w->rule.base[CFI_COLUMN_RA] == CFI_UNDEFINED) {
		w->end = WALK_COMPLETE;
		return 1;
	}

	__u64 cfa = find_cfa(t);

	if (w->rule.flags & CFI_PYTHON)
		python_take_run(t, lookup_address(w), cfa);
	apply_rule(t, cfa);
	return w->end != WALK_GOING;
}

/* Walks from the caller of the probed function into trace.frames, and stops early at the watched call. */
__noinline int walk_stack(struct thread *t, __u64 watch_slot, __u64 watch_address)
{
	struct image *image = t ? image_by_id(t->image) : NULL;
	const struct control *state = array_at(&control, 0);

	if (!image || !state)
		return WALK_CUT;

	struct walk *w = &t->walk;
	struct thread_ref ref = { t };

	w->watch = (struct call_site){ watch_slot, watch_address };
	w->salt = stack_push(stack_push(0, image->id), image->loads);
	w->skipped_module = state->filter;
	w->end = WALK_GOING;
	w->depth = w->window_size = w->bx_slot = 0;
	w->interrupted = w->passed_signal = w->passed_watch = false;
	w->python = PYTHON_UNMET;
	w->slot = t->hit.slot;
	w->sp = w->slot + RETURN_ADDRESS_SIZE;
	w->bp = t->hit.bp;
	w->bx = t->hit.bx;
	w->pc = stack_word(t, w->slot);
	w->first = (struct call_site){ w->slot, w->pc };
	bpf_loop(watch_slot == ONLY_CALLER ? 1 : MAX_FRAMES, walk_frame, &ref, 0);
	if (watch_slot == ONLY_CALLER)
		return w->end;
	if (w->end == WALK_GOING)
		w->end = WALK_CUT;
	if (w->end == WALK_CUT || (w->end == WALK_COMPLETE && w->python == PYTHON_UNDER_WAY))
		python_take_rest(t);
	return w->end;
}
