/* Without locks: an address is added and removed only by the thread that owns the block at the time. */
#include "filter.h"

#define SLOTS 4
#define OVERFLOWED 0x80 /* for good: every block of this bucket may be sampled */

uint8_t taken_counts[1 << TAKEN_BITS];
static void *slots[1 << TAKEN_BITS][SLOTS];

void taken_add(void *block)
{
	size_t bucket = taken_bucket(block);

	for (int i = 0; i < SLOTS; i++) {
		if (__sync_bool_compare_and_swap(&slots[bucket][i], NULL, block)) {
			__sync_fetch_and_add(&taken_counts[bucket], 1);
			return;
		}
	}
	__sync_fetch_and_or(&taken_counts[bucket], OVERFLOWED);
}

bool taken_remove(void *block)
{
	size_t bucket = taken_bucket(block);

	for (int i = 0; i < SLOTS && block; i++) {
		if (__atomic_load_n(&slots[bucket][i], __ATOMIC_RELAXED) == block) {
			__atomic_store_n(&slots[bucket][i], NULL, __ATOMIC_RELAXED);
			__sync_fetch_and_sub(&taken_counts[bucket], 1);
			return true;
		}
	}
	return block && taken_counts[bucket] & OVERFLOWED;
}
