/*
 * Walks a user stack that has no frame pointers. Rules come from the target's own .eh_frame, one address at a
 * time, and are cached.
 */
#pragma once

#include "modules.h"

#define cfi_read(cfi, to, size, address) bpf_copy_from_user(to, size, (void *)(address))
#define cfi_loop(limit, callback, context) bpf_loop(limit, callback, context, 0)
#define CFI_FUNCTION __noinline
#include "cfi.h"

#define RULE_LINE_BITS 16
#define MAX_GUESSED_FRAME (1 << 20)
#define ENTRY_STACK_SLACK 64

/* check is the key, XORed with the rest, so a torn write reads as a miss and no lock is needed. */
struct cached_rule {
	__u64 check;
	__u64 frame;
	union cfi_rule rule;
};

/* Two to a cache line, the newer first. */
struct rule_line {
	struct cached_rule ways[2];
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE); /* for its alignment */
	__uint(max_entries, 1 << RULE_LINE_BITS);
	__type(key, __u32);
	__type(value, struct rule_line);
} rules SEC(".maps");

/* A return address can lie past the end of its function. The byte before it is inside the call. */
static __always_inline __u64 lookup_address(const struct walk *w)
{
	return w->pc - !w->interrupted;
}

static __always_inline __u64 rule_key(const struct walk *w)
{
	return stack_push(w->salt, lookup_address(w));
}

static __always_inline struct rule_line *rule_line(__u64 key)
{
	return array_at(&rules, key >> (64 - RULE_LINE_BITS));
}

static __always_inline bool take_rule(struct walk *w, const volatile struct cached_rule *cached, __u64 key)
{
	__u64 frame = cached->frame, low = cached->rule.words[0], high = cached->rule.words[1];

	w->frame = frame;
	w->rule.words[0] = low;
	w->rule.words[1] = high;
	return (cached->check ^ frame ^ low ^ high) == key;
}

static __always_inline bool take_cached_rule(struct walk *w)
{
	__u64 key = rule_key(w);
	const struct rule_line *line = rule_line(key);

	return line && (take_rule(w, &line->ways[0], key) || take_rule(w, &line->ways[1], key));
}

static __always_inline void cache_rule(const struct walk *w)
{
	__u64 key = rule_key(w);
	struct rule_line *line = rule_line(key);

	if (!line)
		return;
	line->ways[1] = line->ways[0];
	line->ways[0].frame = w->frame;
	line->ways[0].rule = w->rule;
	line->ways[0].check = key ^ w->frame ^ w->rule.words[0] ^ w->rule.words[1];
}

/* For code without unwind data. */
static __always_inline void guess_rule(struct walk *w, bool in_module)
{
	struct task_struct *task = current_task();

	w->rule = (union cfi_rule){
		.cfa_base = CFI_BP,
		.cfa_offset = 16,
		.base = { CFI_CFA, CFI_CFA, CFI_UNKNOWN },
		.offset = { -8, -16 },
		.flags = CFI_GUESSED,
	};
	/* The loader's entry point. */
	if (BPF_CORE_READ(task, mm, start_stack) - w->sp <= ENTRY_STACK_SLACK)
		w->rule.base[CFI_COLUMN_RA] = CFI_UNDEFINED;
	if (!in_module)
		return;
	/* No call returns to the start of a function: this address was planted, at the base of a coroutine. */
	w->cfi.pc = w->pc;
	if (cfi_find(&w->cfi) && w->cfi.start == w->pc) {
		w->rule.base[CFI_COLUMN_RA] = CFI_UNDEFINED;
		w->frame++;
	}
}

/* Fills in walk.frame and walk.rule after a cache miss. */
__noinline int derive_rule(struct thread *t)
{
	if (!t)
		return 0;

	struct walk *w = &t->walk;
	__u64 pc = true_return_address(w->slot, w->pc);

	if (pc != w->pc) {
		w->pc = pc;
		w->interrupted = false;
		if (take_cached_rule(w))
			return 1;
	}

	enum place place = locate(t, lookup_address(w));

	if (place == PLACE_UNKNOWN)
		return 0;
	w->cfi.pc = lookup_address(w);
	if (place == PLACE_MODULE && cfi_find(&w->cfi) && cfi_derive(&w->cfi)) {
		w->rule = w->cfi.rule;
		if (w->rule.flags & CFI_SIGNAL) /* not called, but returned to */
			w->frame += !w->interrupted;
	} else if (place == PLACE_MODULE && w->cfi.failed) {
		w->rule = (union cfi_rule){ .cfa_base = CFI_UNKNOWN };
	} else {
		guess_rule(w, place == PLACE_MODULE);
	}
	cache_rule(w);
	return 1;
}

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

/* Ends the walk, and yields 0, if the word cannot be read. */
static __always_inline __u64 stack_word(struct thread *t, __u64 address)
{
	if (address - t->walk.window_start >= t->walk.window_size && !move_window(t, address)) {
		t->walk.end = WALK_CUT;
		return 0;
	}
	return *(__u64 *)&t->window[(address - t->walk.window_start) & (PAGE_SIZE - 1)];
}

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

/* The CFA, or 0, for all but the usual rule. */
__noinline __u64 unusual_cfa(struct thread *t)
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
static __always_inline void apply_rule(struct thread *t)
{
	struct walk *w = &t->walk;
	bool usual = w->rule.cfa_base == CFI_SP && !w->rule.cfa_load;
	__u64 cfa = usual ? w->sp + w->rule.cfa_offset : unusual_cfa(t);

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

static long walk_frame(__u32 index, struct thread_ref *ref)
{
	struct thread *t = ref->thread;
	struct walk *w = &t->walk;

	if (!take_cached_rule(w) && !derive_rule(t)) {
		w->end = WALK_CUT;
		return 1;
	}
	if (!index)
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
	w->depth = depth + 1;
	if (w->rule.base[CFI_COLUMN_RA] == CFI_UNDEFINED)
		w->end = WALK_COMPLETE;
	else
		apply_rule(t);
	return w->end != WALK_GOING;
}

/* Walks from the caller of the probed function into trace.frames, and stops early at the watched call. */
__noinline int walk_stack(struct thread *t, __u64 watch_slot, __u64 watch_address)
{
	struct image *image = t ? image_by_id(t->image) : NULL;

	if (!image)
		return WALK_CUT;

	struct walk *w = &t->walk;
	struct thread_ref ref = { t };

	w->watch = (struct call_site){ watch_slot, watch_address };
	w->salt = stack_push(stack_push(0, image->id), image->loads);
	w->end = WALK_GOING;
	w->depth = w->window_size = w->bx_slot = 0;
	w->interrupted = w->passed_signal = w->passed_watch = false;
	w->slot = t->hit.slot;
	w->sp = w->slot + RETURN_ADDRESS_SIZE;
	w->bp = t->hit.bp;
	w->bx = t->hit.bx;
	w->pc = stack_word(t, w->slot);
	w->first = (struct call_site){ w->slot, w->pc };
	bpf_loop(MAX_FRAMES, walk_frame, &ref, 0);
	if (w->end == WALK_GOING)
		w->end = WALK_CUT;
	return w->end;
}
