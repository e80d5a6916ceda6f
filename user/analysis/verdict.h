/* Judges windows by rules. A rule holds only if all that it is about was seen. */
#pragma once

#include "analysis/baseline.h"

/* Why the evidence is not enough to pass. */
struct doubt {
	enum rule rule; /* RULES if it is about all */
	char *message;	/* the cause, and the remedy */
};

struct verdict {
	const struct rules *rules;
	GArray *claims;	       /* all that was judged, by rule */
	GPtrArray *violations; /* the broken ones among those, by rule and then largest first */
	GArray *doubts;
	GPtrArray *notes; /* sentences on what passed, but should be known */
};

/* The baseline may be NULL. The rest must outlive the result. */
struct verdict *verdict_reach(const struct capture *capture, const GPtrArray *windows,
			      const struct selection *selection, const struct rules *rules,
			      const struct baseline *baseline);

/* Where there are no windows to judge, for this reason. */
struct verdict *verdict_of_nothing(const struct rules *rules, const char *reason);
void verdict_destroy(struct verdict *verdict);
DESTROYED_BY(verdict, verdict_destroy)

/* 0, STATUS_BROKEN or STATUS_FAILED. */
int verdict_status(const struct verdict *verdict);
