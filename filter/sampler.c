#include "filter.h"
#include "settings.h"

#define LN_2 2977044472ull /* times 2^32 */
#define LOGARITHM_BITS 24
#define FRACTION_BITS 16 /* of a distance in bytes */

char *getenv(const char *name);
int __register_atfork(void (*)(void), void (*)(void), void (*)(void), void *) __attribute__((weak));
int pthread_atfork(void (*)(void), void (*)(void), void (*)(void)) __attribute__((weak));

THREAD_LOCAL struct sampler sampler;

static const volatile struct filter_settings settings = { FILTER_MAGIC, 1 };
static uint64_t seed; /* of the next thread; 0 takes the clock */

/* A probe site: it begins with a push, which the kernel emulates, and its arguments are all there. */
#define SITE(name, ...)                                                                             \
	EXPORT __attribute__((noinline)) void name(__VA_ARGS__);                                    \
	EXPORT __attribute__((noinline)) void name(__VA_ARGS__)                                     \
	{                                                                                           \
		__asm__ volatile("" : : "r"(__builtin_frame_address(0)), "i"(__LINE__) : "memory"); \
	}

SITE(heapdelta_filter_sampled, void *block, size_t bytes, size_t blocks, void *old)
SITE(heapdelta_filter_moving, void *block)
SITE(heapdelta_filter_freed, void *block)

/* splitmix64 */
static uint64_t next_random(void)
{
	uint64_t mixed = sampler.random += 0x9e3779b97f4a7c15ull;

	mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9ull;
	mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111ebull;
	return mixed ^ mixed >> 31;
}

/*
 * -ln(u) times the rate, for a uniform u. It is all in integers: the loader calls malloc in places where it has not
 * saved the vector registers, and the program may be watching the floating-point flags.
 */
static uint64_t next_gap(void)
{
	uint64_t bits = next_random() | 1;
	int zeros = __builtin_clzll(bits);
	uint64_t mantissa = bits << zeros >> 32, halvings = zeros + 1;

	/* Each squaring of the mantissa, which has 31 bits after its point, yields one more bit of its logarithm. */
	for (int i = 0; i < LOGARITHM_BITS; i++) {
		mantissa = mantissa * mantissa >> 31;
		halvings = 2 * halvings - (mantissa >> 32);
		mantissa >>= mantissa >> 32;
	}
	return (halvings * LN_2 >> 32) * settings.rate >> (LOGARITHM_BITS - FRACTION_BITS);
}

static void set_next_point(uint64_t distance)
{
	sampler.countdown = (int64_t)(distance >> FRACTION_BITS);
	sampler.fraction = (uint16_t)distance;
}

static void start_thread(void)
{
	sampler.random = seed ? __sync_fetch_and_add(&seed, 1ull << 32) : __builtin_ia32_rdtsc();
	sampler.random = next_random();
	sampler.limit = settings.rate;
	set_next_point(next_gap());
}

__attribute__((constructor)) static void start_process(void)
{
	for (const char *digit = getenv("HEAPDELTA_SEED"); digit && *digit; digit++)
		seed = seed * 10 + (*digit - '0');
	start_thread();
	/* Or all children would sample the same calls. */
	if (__register_atfork)
		__register_atfork(NULL, NULL, start_thread, NULL);
	else if (pthread_atfork)
		pthread_atfork(NULL, NULL, start_thread);
}

static size_t points_in(size_t size)
{
	uint64_t at = (uint64_t)sampler.countdown << FRACTION_BITS | sampler.fraction, end = size << FRACTION_BITS;
	size_t points = 0;

	for (; at < end; points++)
		at += next_gap();
	set_next_point(at - end);
	return points;
}

void *sampler_offer(void *block, size_t size, void *old)
{
	if (sampler.inside) {
		sampler.was_reached = true;
		return block;
	}
	if (!sampler.limit)
		start_thread();

	bool failed = !block && size, whole = size >= sampler.limit;
	size_t bytes = whole ? size : points_in(size) * sampler.limit;

	if (failed && old) {
		taken_add(old);
		heapdelta_filter_sampled(NULL, size, 0, old);
	} else if (block && bytes) {
		taken_add(block);
		heapdelta_filter_sampled(block, bytes, whole ? 0 : (bytes + next_random() % size) / size, old);
	} else if (old) {
		heapdelta_filter_sampled(NULL, 0, 0, old);
	}
	return block;
}

void *sampler_move(void *block)
{
	if (!taken_maybe(block) || !taken_remove(block))
		return NULL;
	heapdelta_filter_moving(block);
	return block;
}

void sampler_release(void *block)
{
	if (taken_remove(block))
		heapdelta_filter_freed(block);
}
