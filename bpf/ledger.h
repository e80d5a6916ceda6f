/* The ledger of the heap: the live blocks, and the changes that user space has yet to harvest. */
#pragma once

#include "blocks.h"
#include "events.h"

#define MAX_PEAK_RACES 1024

/* User space sets the sizes, and empties one side while the programs write to the other. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1);
	__type(key, struct change_key);
	__type(value, struct change_value);
} changes_0 SEC(".maps"), changes_1 SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct writers);
} writers SEC(".maps");

struct peak_race {
	__u64 *peak;
	__u64 live;
};

static long raise_peak(__u32 index, struct peak_race *race)
{
	__u64 seen = *(volatile __u64 *)race->peak;

	return seen >= race->live || __sync_val_compare_and_swap(race->peak, seen, race->live) == seen;
}

/* `live` is 0 for a death. */
__noinline int ledger_record(const struct change_key *where, __u64 side, __s64 bytes, __s64 count_change, __u64 live)
{
	struct control *state = array_at(&control, 0);
	void *changes = side ? (void *)&changes_1 : (void *)&changes_0;

	if (!where || !state)
		return 0;

	struct change_key key = *where; /* Linux 6.1 takes no key or value through a function's argument */
	struct change_value *change = bpf_map_lookup_elem(changes, &key);

	if (!change) {
		struct change_value first = { bytes, count_change, live };
		long error = insert(changes, &key, &first);

		if (!error) {
			__sync_fetch_and_add(&state->changes[side & 1], 1);
			return 0;
		}
		change = bpf_map_lookup_elem(changes, &key);
		if (!change) {
			if (error == -E2BIG)
				count(key.image, COUNT_CHANGES_FULL);
			else
				count(key.image, COUNT_NO_MEMORY);
			return 0;
		}
	}
	__sync_fetch_and_add(&change->bytes, bytes);
	__sync_fetch_and_add(&change->blocks, count_change);
	if (live > change->peak) {
		struct peak_race race = { &change->peak, live };

		bpf_loop(MAX_PEAK_RACES, raise_peak, &race, 0);
	}
	return 0;
}

__noinline int send_step(__u32 image_id, __u64 stack, __s64 bytes, __s64 live)
{
	struct cut_event *event = cut_reserve(image_id, EVENT_STEP, sizeof(*event));

	if (event) {
		event->step = (struct step_details){ stack, bpf_ktime_get_ns(), bytes, live };
		cut_submit(image_id, event);
	}
	return 0;
}

static __always_inline bool is_on_timeline(const struct control *state, const struct block *block)
{
	return state->timeline_bytes && !block->weight && block->size >= state->timeline_bytes;
}

/* Ends one block and begins another at a single moment. Either may be NULL. Sets the new block's birth. */
__noinline int ledger_exchange(__u32 image_id, const struct block *dead, struct block *born)
{
	struct image *image = image_by_id(image_id);
	struct control *state = array_at(&control, 0);
	struct writers *busy = array_at(&writers, 0);

	if (!image || !state || !busy)
		return 0;

	/*
	 * User space changes sides, then waits until the old side has no writers. If it changed sides just
	 * now, it may have missed this writer, so hold both: then neither can be harvested.
	 */
	__u64 held = *(volatile __u64 *)&state->side & 1;

	__sync_fetch_and_add(&busy->count[held], 1);

	bool both = (*(volatile __u64 *)&state->side & 1) != held;

	if (both)
		__sync_fetch_and_add(&busy->count[held ^ 1], 1);

	__u64 side = both ? *(volatile __u64 *)&state->side & 1 : held;
	struct moment now = clock_add(image, (born ? born->size : 0) - (dead ? dead->size : 0));
	struct change_key key = { .image = image_id, .epoch = now.epoch };

	if (dead) {
		key.stack = dead->stack;
		key.birth = dead->birth;
		key.sampled = dead->weight != 0;
		ledger_record(&key, side, -dead->size, -(__s64)(dead->weight ?: 1), 0);
	}
	if (born) {
		key.stack = born->stack;
		key.birth = born->birth = now.epoch;
		key.sampled = born->weight != 0;
		ledger_record(&key, side, born->size, born->weight ?: 1, now.live);
	}
	__sync_fetch_and_add(&busy->count[held], -1);
	if (both)
		__sync_fetch_and_add(&busy->count[held ^ 1], -1);
	if (dead && is_on_timeline(state, dead))
		send_step(image_id, dead->stack, -dead->size, now.live - (born ? born->size : 0));
	if (born && is_on_timeline(state, born))
		send_step(image_id, born->stack, born->size, now.live);
	return 0;
}

/* Puts a block that is counted as live into the table. */
__noinline int ledger_put(__u32 image_id, __u64 address, const struct block *block)
{
	struct block stale = { 0 };

	if (blocks_take(image_id, address, &stale)) {
		count(image_id, COUNT_MISSED_FREE);
		ledger_exchange(image_id, &stale, NULL);
	}

	int error = blocks_put(image_id, address, block);

	if (!error)
		return 0;
	if (error == -E2BIG)
		count(image_id, COUNT_BLOCKS_FULL);
	else
		count(image_id, COUNT_NO_MEMORY);
	/* Its free would go unseen, and it would pass for a leak. */
	return ledger_exchange(image_id, block, NULL);
}
