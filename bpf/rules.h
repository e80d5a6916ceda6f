/* The unwinding rule for each address: derived from the target's own .eh_frame on first use, and then cached. */
#pragma once

#include "modules.h"
#include "python_thread.h"

#define cfi_read(cfi, to, size, address) bpf_copy_from_user(to, size, (void *)(address))
#define cfi_loop(limit, callback, context) bpf_loop(limit, callback, context, 0)
#define CFI_FUNCTION __noinline
#include "cfi.h"

#define RULE_LINE_BITS 16
#define ENTRY_STACK_SLACK 64

/* check is the key, XORed with the rest, so a torn write reads as a miss and no lock is needed. */
struct cached_rule {
	__u64 check;
	__u64 frame;
	union cfi_rule rule;
};

/* Two to a cache line, the newer first. A plain array, since a map's look-up would cost the walk its registers. */
static struct cached_rule rules[1 << RULE_LINE_BITS][2] __attribute__((aligned(64)));

/* A return address can lie past the end of its function. The byte before it is inside the call. */
static __always_inline __u64 lookup_address(const struct walk *w)
{
	return w->pc - !w->interrupted;
}

/* The salt differs between images, and changes whenever an image's code may have. */
static __always_inline __u64 rule_key(__u64 salt, __u64 address)
{
	return (salt ^ address) * 0x9e3779b97f4a7c15ull;
}

static __always_inline struct cached_rule *rule_line(__u64 key)
{
	return rules[key >> (64 - RULE_LINE_BITS)];
}

static __always_inline bool read_way(const volatile struct cached_rule *way, __u64 key, __u64 *frame,
				     union cfi_rule *rule)
{
	*frame = way->frame;
	rule->words[0] = way->rule.words[0];
	rule->words[1] = way->rule.words[1];
	return (way->check ^ *frame ^ rule->words[0] ^ rule->words[1]) == key;
}

static __always_inline bool find_rule(__u64 key, __u64 *frame, union cfi_rule *rule)
{
	const struct cached_rule *line = rule_line(key);

	return read_way(&line[0], key, frame, rule) || read_way(&line[1], key, frame, rule);
}

static __always_inline bool take_cached_rule(struct walk *w)
{
	return find_rule(rule_key(w->salt, lookup_address(w)), &w->frame, &w->rule);
}

static __always_inline bool is_plain(const union cfi_rule *rule)
{
	return !rule->flags && !rule->cfa_load && (rule->cfa_base == CFI_SP || rule->cfa_base == CFI_BP) &&
	       rule->base[CFI_COLUMN_RA] == CFI_CFA && rule->offset[CFI_COLUMN_RA] == -RETURN_ADDRESS_SIZE &&
	       rule->base[CFI_COLUMN_BP] == (rule->offset[CFI_COLUMN_BP] ? CFI_CFA : CFI_UNCHANGED) &&
	       rule->base[CFI_COLUMN_BX] == (rule->offset[CFI_COLUMN_BX] ? CFI_CFA : CFI_UNCHANGED);
}

static __always_inline void cache_rule(struct walk *w)
{
	__u64 key = rule_key(w->salt, lookup_address(w));
	struct cached_rule *line = rule_line(key);

	if (is_plain(&w->rule))
		w->rule.flags = CFI_PLAIN;
	line[1] = line[0];
	line[0].frame = w->frame;
	line[0].rule = w->rule;
	line[0].check = key ^ w->frame ^ w->rule.words[0] ^ w->rule.words[1];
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
	if (place == PLACE_MODULE && is_in_python_loop(w->frame))
		w->rule.flags |= CFI_PYTHON;
	cache_rule(w);
	return 1;
}
