/* Names generated code from the text file that Node, Java and .NET can write for perf: START SIZE NAME, in hex. */
#pragma once

#include <stdint.h>

#include "base/cleanup.h"

struct perf_map_question {
	uint64_t address;
	int64_t id; /* the caller's */
	char *name; /* stays NULL if no line covers the address, or if lines give it two names */
	bool disputed;
};

/* An empty array of questions, which owns their names. */
GArray *perf_map_questions_new(void);

/* Sorts the questions too, and drops them all if the map takes too long to read. It may be -1. */
void perf_map_answer(int map, GArray *questions);
