/* Estimates what the probes cost a process. Their traps show as its time in the kernel, which has other causes too. */
#pragma once

#include <stdint.h>

/* Starts as zeros. */
struct cost {
	uint64_t walks;
	int64_t kernel_ns; /* at the last update; 0 if it was not read then */
	int64_t spent_ns;
};

/* Call it now and then. It reads /proc only while the process is making many calls. */
void cost_update(struct cost *cost, int pid, uint64_t walks);
