/* malloc and its kin. */
#include "groups.h"
#include "ledger.h"

#define MAX_TEXT_PIECES (1 << 23)

struct text_scan {
	struct thread *thread;
	__u64 address;
};

static long scan_text(__u32 index, struct text_scan *scan)
{
	struct call *call = &scan->thread->next;
	long size = read_text(scan->thread, MAX_LABEL, scan->address + call->out);

	call->out += size ? size - 1 : 0;
	return size < MAX_LABEL || call->out >= call->size;
}

/* Of a string's copy that has at most `limit` characters. The count is kept where the verifier does not track it. */
__noinline __u64 text_size(struct thread *t, __u64 address, __u64 limit)
{
	struct text_scan scan = { t, address };

	if (!t)
		return 0;
	t->next.size = limit;
	t->next.out = 0;
	bpf_loop(MAX_TEXT_PIECES, scan_text, &scan, 0);
	return (t->next.out < limit ? t->next.out : limit) + 1;
}

int heap_enter(struct thread *t)
{
	if (!t)
		return 0;

	const struct signature *signature = &t->hit.probe.signature;
	struct call *call = &t->next;

	call->size = requested_size(t);
	if (signature->text)
		call->size = text_size(t, argument(t, signature->text), signature->size ? call->size : OVERFLOWED - 1);
	call->out = signature->out ? argument(t, signature->out) : 0;
	call->old_address = signature->pointer ? argument(t, signature->pointer) : 0;
	/* Before realloc returns, another thread may already own the old address. */
	if (call->old_address)
		blocks_take(t->image, call->old_address, &call->old);
	return 0;
}

/* The call failed, or will never return. */
int heap_abandon(struct thread *t)
{
	if (t && t->next.old.birth)
		ledger_put(t->image, t->next.old_address, &t->next.old);
	return 0;
}

int heap_return(struct thread *t, __u64 result)
{
	struct image *image = t ? image_by_id(t->image) : NULL;

	if (!image)
		return 0;

	struct call *call = &t->next;
	const struct block *old = call->old.birth ? &call->old : NULL;
	struct block block = { .size = call->size, .stack = call->stack, .weight = call->weight };
	__u64 address = result;

	if (call->out)
		address = (int)result ? 0 : user_word(call->out);
	if (call->traits & CALL_IN_PLACE)
		address = result >= call->size ? call->old_address : 0;
	if (!address && call->size)
		return heap_abandon(t);
	if (address && call->muted) /* a marker moved the environment: the old block lives on, as it was */
		return old ? ledger_put(t->image, address, old) : 0;
	if (address && (image->clock & CLOCK_LIVE_MASK) + block.size > CLOCK_LIVE_MASK / 2) {
		count(t->image, COUNT_TOO_LARGE);
		address = 0;
	}
	if (!address) /* realloc(p, 0) frees */
		return old ? ledger_exchange(t->image, old, NULL) : 0;
	ledger_exchange(t->image, old, &block);
	return ledger_put(t->image, address, &block);
}

/* Forgets the block before free runs: once it returns, another thread may already own the address. */
int heap_free(struct thread *t)
{
	struct block block = { 0 };

	if (!t)
		return 0;

	__u64 address = argument(t, t->hit.probe.signature.pointer);
	struct call *call = innermost_call(t);

	if (!address)
		return 0;
	if (blocks_take(t->image, address, &block))
		return ledger_exchange(t->image, &block, NULL);
	/* Freed by realloc itself, or by a program that jumped out of realloc. */
	if (t->pending && call->old.birth && call->old_address == address) {
		ledger_exchange(t->image, &call->old, NULL);
		call->old.birth = 0;
	}
	return 0;
}

int sample_moving(struct thread *t)
{
	if (!t)
		return 0;
	t->moving_address = argument(t, 1);
	t->moving.birth = 0;
	return blocks_take(t->image, t->moving_address, &t->moving);
}

/* The filter reports a call once it is over: the block, the bytes and blocks that it stands for, and the old block. */
int sample_taken(struct thread *t, __u64 stack, __u32 muted)
{
	if (!t)
		return 0;

	struct call *call = &t->next;

	__builtin_memset(call, 0, sizeof(*call));
	call->stack = stack;
	call->muted = muted;
	call->size = argument(t, 2);
	call->weight = argument(t, 3);
	call->old_address = argument(t, 4);
	if (call->old_address && call->old_address == t->moving_address) {
		call->old = t->moving;
		t->moving_address = 0;
	}
	return heap_return(t, argument(t, 1));
}
