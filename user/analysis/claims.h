/* What a rule measures in a window, in one shape for all rules, so that one judge and one baseline serve them. */
#pragma once

#include "analysis/rules.h"
#include "analysis/span.h"

/* One group's part in a claim. */
struct charge {
	int64_t amount, sampled;     /* as in the claim */
	int64_t known;		     /* what the baseline showed, where that was too little to excuse it */
	const struct stack *typical; /* only a peak's may be NULL */
	GArray *sites;		     /* struct span_site; of handles, the blocks are those that are live */
};

struct claim {
	enum rule rule;
	const struct window *window;
	const struct test *test;  /* or NULL */
	guint from, to;		  /* markers */
	const char *type, *ender; /* of handles */
	bool is_misuse;
	GArray *misuses; /* then: struct misuse */
	int64_t closed;
	guint rounds;
	int64_t amount;	 /* bytes, bytes a round, or a count */
	int64_t sampled; /* the estimated bytes that it rests on */
	GArray *charges; /* largest first */

	/* From the judge. */
	int64_t limit, excused;
	bool is_broken;
};

GArray *claims_new(void);

/* Adds none where there is nothing to measure. With `lenient`, steady growth is what a report takes for it. */
void claims_add(GArray *claims, enum rule rule, const struct window *window, bool lenient);

/* The half-width of the amount's 95 % interval. */
int64_t claim_error(const struct claim *claim);

/* The lower end of that interval. */
int64_t claim_least(const struct claim *claim);
