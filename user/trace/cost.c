#include "trace/cost.h"

#include "target/proc.h"

#define FEWEST_WALKS 1000
#define MOST_NS_PER_WALK 30000 /* on a slow machine, with its free: any time beyond that is the program's own */

void cost_update(struct cost *cost, int pid, uint64_t walks)
{
	int64_t new_walks = (int64_t)(walks - cost->walks);
	int64_t kernel_ns = new_walks >= FEWEST_WALKS ? proc_kernel_ns(pid) : 0;

	if (kernel_ns > 0 && cost->kernel_ns > 0)
		cost->spent_ns += MIN(kernel_ns - cost->kernel_ns, new_walks * MOST_NS_PER_WALK);
	cost->kernel_ns = kernel_ns;
	cost->walks = walks;
}
