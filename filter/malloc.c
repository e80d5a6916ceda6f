/* malloc and its kin. An allocator's own names are not defined here, since programs test for them. */
#include <errno.h>

#include "filter.h"

#define WEAK __attribute__((weak))

/* For a glibc before 2.34 whose program lacks libdl, and so any other allocator too. */
WEAK void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t) WEAK, *__libc_realloc(void *, size_t) WEAK;
WEAK void *__libc_memalign(size_t, size_t), *__libc_valloc(size_t) WEAK, *__libc_pvalloc(size_t) WEAK;
WEAK void __libc_free(void *);

static void *first_malloc(size_t size);
static void first_free(void *block);

static struct {
	void *(*malloc)(size_t);
	void (*free)(void *);
	void *(*calloc)(size_t, size_t), *(*realloc)(void *, size_t);
	void *(*memalign)(size_t, size_t), *(*aligned_alloc)(size_t, size_t);
	void *(*valloc)(size_t), *(*pvalloc)(size_t);
	int (*posix_memalign)(void **, size_t, size_t);
} next = { first_malloc, first_free };

static int posix_memalign_by_hand(void **out, size_t alignment, size_t size)
{
	if (alignment < sizeof(void *) || alignment & (alignment - 1))
		return EINVAL;

	void *block = next.memalign(alignment, size);

	if (block)
		*out = block;
	return block ? 0 : ENOMEM;
}

/* The first call comes before any thread. While it looks, the loader copes with an allocation that fails. */
static bool find_next(void)
{
	static bool looking;

	if (looking)
		return false;
	looking = true;
	next.free = next_function("free") ?: (void *)__libc_free;
	next.malloc = next_function("malloc") ?: (void *)__libc_malloc;
	next.calloc = next_function("calloc") ?: (void *)__libc_calloc;
	next.realloc = next_function("realloc") ?: (void *)__libc_realloc;
	next.memalign = next_function("memalign") ?: (void *)__libc_memalign;
	next.aligned_alloc = next_function("aligned_alloc") ?: (void *)__libc_memalign;
	next.posix_memalign = next_function("posix_memalign") ?: (void *)posix_memalign_by_hand;
	next.valloc = next_function("valloc") ?: (void *)__libc_valloc;
	next.pvalloc = next_function("pvalloc") ?: (void *)__libc_pvalloc;
	return true;
}

static void *first_malloc(size_t size)
{
	return find_next() ? next.malloc(size) : NULL;
}

static void first_free(void *block)
{
	if (find_next())
		next.free(block);
}

static __attribute__((noinline)) void *offered_malloc(size_t size)
{
	return sampler_offer(next.malloc(size), size, NULL);
}

EXPORT void *malloc(size_t size)
{
	return passes_unsampled(size) ? next.malloc(size) : offered_malloc(size);
}

static __attribute__((noinline)) void released_free(void *block)
{
	sampler_release(block);
	next.free(block);
}

EXPORT void free(void *block)
{
	if (__builtin_expect(taken_maybe(block), false))
		released_free(block);
	else
		next.free(block);
}

/* These may call malloc, as musl's do, and the block must not get a second chance there. */
#define ONCE(call)                                     \
	({                                             \
		int64_t countdown = sampler.countdown; \
		bool was_inside = sampler.inside;      \
                                                       \
		sampler.inside = true;                 \
		__auto_type result = (call);           \
		sampler.inside = was_inside;           \
		sampler.countdown = countdown;         \
		result;                                \
	})

static inline void *offer(void *block, size_t size)
{
	return passes_unsampled(size) ? block : sampler_offer(block, size, NULL);
}

#define FORWARD(function, size, ...) \
	(next.function || find_next() ? offer(ONCE(next.function(__VA_ARGS__)), size) : NULL)

EXPORT void *calloc(size_t count, size_t size)
{
	return FORWARD(calloc, count * size, count, size);
}

EXPORT void *memalign(size_t alignment, size_t size)
{
	return FORWARD(memalign, size, alignment, size);
}

EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
	return FORWARD(aligned_alloc, size, alignment, size);
}

EXPORT void *valloc(size_t size)
{
	return FORWARD(valloc, size, size);
}

EXPORT void *pvalloc(size_t size)
{
	return FORWARD(pvalloc, size, size);
}

EXPORT int posix_memalign(void **out, size_t alignment, size_t size)
{
	int error = next.posix_memalign || find_next() ? ONCE(next.posix_memalign(out, alignment, size)) : ENOMEM;

	if (!error)
		offer(*out, size);
	return error;
}

static void *resize(void *block, size_t size)
{
	void *old = sampler_move(block);

	return old ? sampler_offer(ONCE(next.realloc(block, size)), size, old) : FORWARD(realloc, size, block, size);
}

EXPORT void *realloc(void *block, size_t size)
{
	return resize(block, size);
}

/* No allocator has that much, so it fails as it should. */
EXPORT void *reallocarray(void *block, size_t count, size_t size)
{
	size_t total;

	return resize(block, __builtin_mul_overflow(count, size, &total) ? SIZE_MAX : total);
}
