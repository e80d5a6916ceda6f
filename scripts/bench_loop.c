/* Usage: bench_loop DEPTH PAIRS. Waits for a line, then prints the CPU nanoseconds of one malloc and its free. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

__attribute__((noinline)) static double measure(long depth, long pairs)
{
	if (depth > 1) {
		volatile double result = measure(depth - 1, pairs);

		return result;
	}

	double start = cpu_ns();

	for (long i = 0; i < pairs; i++) {
		void *volatile block = malloc(64);

		free(block);
	}
	return (cpu_ns() - start) / (double)pairs;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	puts("waiting");
	fflush(stdout);
	getchar();

	double cost = measure(strtol(argv[1], NULL, 10), strtol(argv[2], NULL, 10));

	printf("%f\n", cost);
	return 0;
}
