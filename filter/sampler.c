#include "filter.h"
#include "settings.h"

#define LN_2 0.6931471805599453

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

/* -ln(u) for a uniform u. libm may not be loaded, so ln(m) is the series of 2 artanh((m - 1) / (m + 1)). */
static double next_exponential(void)
{
	uint64_t bits = next_random() | 1;
	int halvings = __builtin_clzll(bits);
	double mantissa = (double)(bits << halvings >> 11) * 0x1p-53;
	double ratio = (1 - mantissa) / (1 + mantissa), sum = 0;

	for (int power = 17; power > 0; power -= 2)
		sum = sum * ratio * ratio + 1.0 / power;
	return halvings * LN_2 + 2 * ratio * sum;
}

static double next_gap(void)
{
	return next_exponential() * (double)settings.rate;
}

static void set_next_point(double distance)
{
	sampler.countdown = (int64_t)distance;
	sampler.fraction = distance - (double)sampler.countdown;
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
	double at = (double)sampler.countdown + sampler.fraction;
	size_t points = 0;

	for (; at < (double)size; points++)
		at += next_gap();
	set_next_point(at - (double)size);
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
