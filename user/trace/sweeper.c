#include "trace/sweeper.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/mman.h>

#include "trace/images.h"

#define BATCH 4096
#define LARGEST_VALUE 256
#define SHORTEST_REST_US G_USEC_PER_SEC
#define REST_PER_WORK 20

struct sweeper {
	struct programs *programs;
	GThread *thread;
	GMutex lock;
	GCond changed;
	uint64_t doomed; /* at most this many entries wait */
	bool stopping;
};

/* The hash maps all have keys of this shape, with the image in the low half of the second word. */
static void sweep_table(struct programs *programs, int map)
{
	g_autofree struct block_key *keys = g_new(struct block_key, BATCH);
	g_autofree void *values = g_malloc_n(BATCH, LARGEST_VALUE);
	uint64_t position = 0;

	for (int result = 0; !result;) {
		uint32_t count = BATCH, doomed = 0;

		result = bpf_map_lookup_batch(map, &position, &position, keys, values, &count, NULL);
		for (uint32_t i = 0; i < count && (!result || result == -ENOENT); i++) {
			uint32_t id = keys[i].image;
			const volatile struct image *image = image_at(programs, id);

			if (image->id != id || image->fate)
				keys[doomed++] = keys[i];
		}
		/* The batch stops at a key that another sweep has taken. */
		for (uint32_t done = 0; done < doomed; done += count + 1) {
			count = doomed - done;
			bpf_map_delete_batch(map, keys + done, &count, NULL);
		}
	}
}

/* Mapped only for the moment, so that the table is not taken for the tracer's own resident memory. */
static void sweep_buckets(struct programs *programs)
{
	size_t size = programs->bucket_count * sizeof(struct bucket);
	struct bucket *buckets = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, programs->maps.buckets, 0);
	const uint32_t mask = (1 << SLOT_IMAGE_BITS) - 1;

	if (buckets == MAP_FAILED)
		return;
	for (int64_t i = 0; i < programs->bucket_count * BUCKET_SLOTS; i++) {
		__u64 *slot = &buckets[i / BUCKET_SLOTS].keys[i % BUCKET_SLOTS];
		__u64 key = __atomic_load_n(slot, __ATOMIC_ACQUIRE);
		const volatile struct image *image = image_at(programs, key & mask);

		if (key && ((image->id & mask) != (key & mask) || image->fate))
			__sync_bool_compare_and_swap(slot, key, 0);
	}
	munmap(buckets, size);
}

static void sweep(struct programs *programs)
{
	sweep_buckets(programs);
	if (programs->control->has_spilled)
		sweep_table(programs, programs->maps.blocks);
	sweep_table(programs, programs->maps.awaited_calls);
	sweep_table(programs, programs->maps.pack_calls);
}

static void *keep_sweeping(void *data)
{
	struct sweeper *sweeper = data;
	int64_t rest_us = SHORTEST_REST_US;
	LOCK_SCOPE(&sweeper->lock);

	while (!sweeper->stopping) {
		if (g_cond_wait_until(&sweeper->changed, &sweeper->lock, g_get_monotonic_time() + rest_us) ||
		    !sweeper->doomed)
			continue;

		int64_t began_us = g_get_monotonic_time();

		sweeper->doomed = 0;
		g_mutex_unlock(&sweeper->lock);
		sweep(sweeper->programs);
		g_mutex_lock(&sweeper->lock);
		rest_us = SHORTEST_REST_US + (g_get_monotonic_time() - began_us) * REST_PER_WORK;
	}
	return NULL;
}

struct sweeper *sweeper_create(struct programs *programs)
{
	struct sweeper *sweeper = g_new0(struct sweeper, 1);

	sweeper->programs = programs;
	sweeper->thread = g_thread_new("sweeper", keep_sweeping, sweeper);
	return sweeper;
}

void sweeper_destroy(struct sweeper *sweeper)
{
	g_mutex_lock(&sweeper->lock);
	sweeper->stopping = true;
	g_cond_signal(&sweeper->changed);
	g_mutex_unlock(&sweeper->lock);
	g_thread_join(sweeper->thread);
	g_free(sweeper);
}

void sweeper_add(struct sweeper *sweeper, const struct image *image)
{
	LOCK_SCOPE(&sweeper->lock);
	uint64_t room = sweeper->programs->max_blocks;

	sweeper->doomed += image->walks;
	if (sweeper->doomed > (room > SMALL_TABLE ? room / 8 : 0)) {
		sweeper->doomed = 0;
		sweep(sweeper->programs);
	}
}
