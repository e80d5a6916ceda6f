/*
 * The table of live blocks. Most sit in an array of buckets, where one takes a quarter of the memory and a fraction of
 * the time that it would in a hash map. The map has those whose bucket is full, and those that do not fit a slot.
 */
#pragma once

#include "thread.h"

#define MAX_RETRIES 4

/* User space sets the sizes. */
const volatile __u32 bucket_count = 0;

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct bucket);
} buckets SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1);
	__type(key, struct block_key);
	__type(value, struct block);
} blocks SEC(".maps");

/* The kernel refills its cache of entries from an interrupt, and a bucket's lock can time out: both pass. */
static __always_inline long insert(void *map, const void *key, const void *value)
{
	long error = 0;

	for (int i = 0; i < MAX_RETRIES; i++) {
		error = (int)bpf_map_update_elem(map, key, value, BPF_NOEXIST);
		if (!error || error == -EEXIST || error == -E2BIG)
			break;
	}
	return error;
}

/* 0 for an address that no slot can hold. */
static __always_inline __u64 slot_key(__u32 image_id, __u64 address)
{
	return address & 7 || address >> (64 - SLOT_IMAGE_BITS + 3) ?
		       0 :
		       address << (SLOT_IMAGE_BITS - 3) | (image_id & ((1 << SLOT_IMAGE_BITS) - 1));
}

static __always_inline struct bucket *bucket_of(__u64 key)
{
	__u64 mixed = key * 0x9e3779b97f4a7c15ull;

	mixed = (mixed ^ mixed >> 32) * 0x9e3779b97f4a7c15ull;
	return key && bucket_count ? array_at(&buckets, (mixed >> 32) * bucket_count >> 32) : NULL;
}

/* Takes a block out of the table, and leaves it counted as live. Only the owner of an address touches its slot. */
__noinline int blocks_take(__u32 image_id, __u64 address, struct block *taken)
{
	__u64 key = slot_key(image_id, address);
	volatile struct bucket *bucket = bucket_of(key);
	const struct control *state = array_at(&control, 0);

	if (!taken || !state)
		return false;
	for (int i = 0; bucket && i < BUCKET_SLOTS; i++) {
		if (bucket->keys[i] != key)
			continue;
		*taken = (struct block){ bucket->slots[i].size, bucket->slots[i].stack, bucket->slots[i].birth };
		bucket->keys[i] = 0;
		return true;
	}

	struct block_key spilled = { address, image_id };
	const struct block *block = state->has_spilled ? bpf_map_lookup_elem(&blocks, &spilled) : NULL;

	if (!block)
		return false;
	*taken = *block;
	if (bpf_map_delete_elem(&blocks, &spilled))
		count(image_id, COUNT_NO_MEMORY);
	return true;
}

/* For an address that is not in the table. Returns 0, or the map's error. */
__noinline int blocks_put(__u32 image_id, __u64 address, const struct block *block)
{
	__u64 key = slot_key(image_id, address);
	struct control *state = array_at(&control, 0);

	if (!block || !state)
		return -EINVAL;

	struct block copy = *block; /* Linux 6.1 takes no key or value through a function's argument */
	struct bucket *bucket = copy.size >> 32 || copy.weight ? NULL : bucket_of(key);

	for (int i = 0; bucket && i < BUCKET_SLOTS; i++) {
		if (bucket->keys[i] || __sync_val_compare_and_swap(&bucket->keys[i], 0, key))
			continue;
		bucket->slots[i] = (struct slot_value){ copy.stack, copy.size, copy.birth };
		return 0;
	}
	if (!state->has_spilled)
		state->has_spilled = true;
	return (int)insert(&blocks, &(struct block_key){ address, image_id }, &copy);
}
