/* What one burst of `watch` found, in a few figures. It holds no pointers, so that it can pass between processes. */
#pragma once

#include "report/report.h"

#define LONGEST_FINDING_TEXT 128

struct finding {
	int pid;
	char name[LONGEST_FINDING_TEXT];
	char function[LONGEST_FINDING_TEXT],
		place[LONGEST_FINDING_TEXT]; /* of the culprit; empty if nothing was kept */
	int64_t kept_bytes;
	double seconds;
	int64_t time_s; /* by the wall clock */
	bool complete;
	int verdict; /* the status that the rules gave */
};

/* Fills in all but the pid and the name. The culprit is the group that grows steadily, or else the one that kept most.
 */
void finding_from_report(struct finding *finding, const struct report *report);
