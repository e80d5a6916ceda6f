#include "base/effort.h"

#include <time.h>

#include "base/units.h"

#define POLLS_FOR_A_LOOK 1024

static __thread struct {
	int64_t deadline_ns;
	unsigned depth, polls;
	bool is_spent;
} effort;

static int64_t thread_ns(void)
{
	struct timespec spent;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &spent);
	return spent.tv_sec * NS_PER_S + spent.tv_nsec;
}

void effort_begin(void)
{
	if (!effort.depth++)
		effort.deadline_ns = thread_ns() + EFFORT_LIMIT_S * NS_PER_S;
}

bool effort_end(void)
{
	bool sufficed = !effort.is_spent;

	if (!--effort.depth)
		effort.is_spent = false;
	return sufficed;
}

void effort_give_up(void)
{
	effort.is_spent = true;
}

bool effort_is_spent(void)
{
	if (effort.depth && !(++effort.polls % POLLS_FOR_A_LOOK))
		effort.is_spent |= thread_ns() > effort.deadline_ns;
	return effort.is_spent;
}
