/* What a gate asks of a capture. */
#pragma once

#include "base/error.h"
#include "model/process.h"

enum rule { RULE_GROWTH, RULE_TEST_LEAK, RULE_PEAK, RULE_STEADY, RULE_HANDLES, RULE_THREADS, RULES };

struct rule_kind {
	const char *name;	 /* of its option */
	const char *placeholder; /* of its value; NULL if it has none, and then its limit is 0 */
	bool counts_bytes;
	const char *help;
};

extern const struct rule_kind rule_kinds[RULES];

/* For a rule that has a value. */
bool rule_parse_limit(enum rule rule, const char *text, int64_t *limit, GError **error);

#define NO_LIMIT (-1)

struct test_limit {
	char *glob, *place;
	int64_t bytes;
};

struct rules {
	int64_t limits[RULES];
	GArray *test_limits; /* the last that matches a test counts, before the rule's own limit */
};

struct rules *rules_create(void);
void rules_destroy(struct rules *rules);
DESTROYED_BY(rules, rules_destroy)

bool rules_have(const struct rules *rules, enum rule rule);
bool rules_have_any(const struct rules *rules);

/* `test` is an id, or NULL. */
int64_t rules_limit(const struct rules *rules, enum rule rule, const char *test);

/* Why a capture that is made in this way can never be judged by the rule, with the remedy; or NULL. */
char *rules_obstacle(const struct rules *rules, enum rule rule, const struct method *method,
		     const struct families *families);
