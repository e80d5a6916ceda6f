/* Finds a process's /tmp/perf-PID.map, which some runtimes write only as they exit. */
#pragma once

#include <stdint.h>

struct perf_file {
	int directory; /* its /tmp, held open, since a container's is gone with the process */
	int64_t inner_pid, uid;
	int64_t started_s; /* by the wall clock */
};

/* While the process lives. */
struct perf_file perf_file_locate(int thread);

/* A descriptor, or -1 unless it is a plain file that this very process can have written. */
int perf_file_open(const struct perf_file *file);
