/*
 * The library that `run --sample` preloads. It stands in front of the program's allocator, and reaches a probe site
 * only for a sampled block and for that block's end. It walks nothing and counts nothing, and without a tracer the
 * sites do nothing.
 *
 * Points lie along the bytes that a thread allocates, as a Poisson process with one for each `rate` bytes. A block
 * that holds k of them stands for k * rate bytes, which is unbiased, and the variance of any sum of such blocks is
 * `rate` times its expectation. A block of `rate` bytes or more is always taken, and stands for itself.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EXPORT __attribute__((visibility("default")))
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

#pragma GCC visibility push(hidden)

/* sampler.c */

struct sampler {
	int64_t countdown; /* whole bytes before the next point */
	uint16_t fraction;
	size_t limit; /* the rate; 0 until the thread's first call */
	uint64_t random;
	bool inside;	  /* the allocator, which may call its own exported functions */
	bool was_reached; /* from inside */
};

extern THREAD_LOCAL struct sampler sampler;

/* The whole cost of nearly every call. */
static inline bool passes_unsampled(size_t size)
{
	if (size >= sampler.limit || sampler.countdown < (int64_t)size)
		return false;
	sampler.countdown -= (int64_t)size;
	return true;
}

/* For a call that did not pass, once it has returned. `old` is a sampled block that it resized, or NULL. */
void *sampler_offer(void *block, size_t size, void *old);

/* Before a call that may resize the block. Returns it if it was sampled, and otherwise NULL. */
void *sampler_move(void *block);

/* Before a block is freed, if taken_maybe(). */
void sampler_release(void *block);

/* taken.c: the set of sampled blocks */

#define TAKEN_BITS 16

extern uint8_t taken_counts[1 << TAKEN_BITS];

/* Every free reads its bucket's count, so neighbours in the heap have theirs in one cache line. */
static inline size_t taken_bucket(const void *block)
{
	uintptr_t kibibyte = (uintptr_t)block >> 10;

	return (kibibyte + (kibibyte >> TAKEN_BITS) * 40503) % (1 << TAKEN_BITS);
}

static inline bool taken_maybe(const void *block)
{
	return __atomic_load_n(&taken_counts[taken_bucket(block)], __ATOMIC_RELAXED);
}

void taken_add(void *block);

/* Whether it may have been in the set. The tracer ignores a block that was not. */
bool taken_remove(void *block);

/* next.c */

/* The definition that the program would use without the filter, or NULL. */
void *next_function(const char *name);

/* Whether it is in the same file as the next malloc. */
bool next_is_allocators(void *function);

/* Whether it is libstdc++'s, and the program has no definition of its own in front of the filter's. */
bool next_is_plain_runtimes(const char *name);

/* The next definition in a C++ runtime that was loaded for one library alone. */
void *next_private_function(const char *name);

#pragma GCC visibility pop
