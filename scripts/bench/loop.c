/*
 * Usage: loop DEPTH THREADS. For each number on its input, makes that many thousands of mallocs and frees in each
 * thread, and prints the CPU seconds. `hold N` keeps N more blocks, `churn N` replaces N thousand of those at random,
 * and `mark N` places N markers with one leak before each.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "heapdelta.h"

#define MOST_HELD (16 << 20)
#define MOST_THREADS 64

static long depth, count, held;
static void *volatile blocks[MOST_HELD];

__attribute__((noinline)) static long descend(long levels)
{
	if (levels > 1) {
		volatile long result = descend(levels - 1);

		return result;
	}
	for (long i = 0; i < count * 1000; i++) {
		void *volatile block = malloc(64);

		free(block);
	}
	return 0;
}

static void *work(void *unused)
{
	descend(depth);
	return NULL;
}

static void run_threads(long threads)
{
	pthread_t all[MOST_THREADS];

	for (long i = 0; i < threads; i++)
		pthread_create(&all[i], NULL, work, NULL);
	for (long i = 0; i < threads; i++)
		pthread_join(all[i], NULL);
}

static void obey(const char *line, long threads)
{
	count = strtol(line + strcspn(line, "0123456789"), NULL, 10);
	for (long i = 0; *line == 'h' && i < count; i++)
		blocks[held++] = malloc(16);
	for (long i = 0; *line == 'c' && i < count * 1000; i++) {
		long chosen = random() % held;

		free(blocks[chosen]);
		blocks[chosen] = malloc(16);
	}
	for (long i = 0; *line == 'm' && i < count; i++) {
		blocks[held++] = malloc(8);
		heapdelta_mark("round");
	}
	if (*line <= '9')
		run_threads(threads);
}

int main(int argc, char **argv)
{
	char line[64];

	if (argc != 3)
		return 2;
	depth = strtol(argv[1], NULL, 10);
	printf("serving %d\n", getpid());
	while (!fflush(stdout) && fgets(line, sizeof(line), stdin)) {
		clock_t start = clock();

		obey(line, strtol(argv[2], NULL, 10));
		printf("loop_cpu_s=%f\n", (double)(clock() - start) / CLOCKS_PER_SEC);
	}
	return 0;
}
