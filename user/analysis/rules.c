#include "analysis/rules.h"

#include "base/lines.h"
#include "base/units.h"

/* Where no block was sampled at all, the 95 % interval still reaches 3.84 times the rate. */
#define FINEST_LIMIT_IN_RATES 4

const struct rule_kind rule_kinds[RULES] = {
	[RULE_GROWTH] = { "max-growth", "SIZE", true, "Fail if a process's window has a larger delta" },
	[RULE_TEST_LEAK] = { "max-test-leak", "SIZE", true, "Fail if a test kept more" },
	[RULE_PEAK] = { "max-peak", "SIZE", true, "Fail if a process's window has a higher peak" },
	[RULE_STEADY] = { "no-steady-growth", NULL, true, "Fail if a stack grows in every round but possibly one" },
	[RULE_HANDLES] = { "no-handle-leaks", NULL, false, "Fail if a handle is left behind, or misused" },
	[RULE_THREADS] = { "max-new-threads", "N", false, "Fail if more threads that started in the window still run" },
};

bool rule_parse_limit(enum rule rule, const char *text, int64_t *limit, GError **error)
{
	return (rule_kinds[rule].counts_bytes ? parse_size : parse_count)(text, limit, error);
}

static void test_limit_clear(void *data)
{
	struct test_limit *limit = data;

	g_free(limit->glob);
	g_free(limit->place);
}

struct rules *rules_create(void)
{
	struct rules *rules = g_new(struct rules, 1);

	for (int rule = 0; rule < RULES; rule++)
		rules->limits[rule] = NO_LIMIT;
	rules->test_limits = array_new(sizeof(struct test_limit), test_limit_clear);
	return rules;
}

void rules_destroy(struct rules *rules)
{
	g_array_unref(rules->test_limits);
	g_free(rules);
}

bool rules_have(const struct rules *rules, enum rule rule)
{
	return rules->limits[rule] != NO_LIMIT || (rule == RULE_TEST_LEAK && rules->test_limits->len);
}

bool rules_have_any(const struct rules *rules)
{
	for (int rule = 0; rule < RULES; rule++)
		if (rules_have(rules, rule))
			return true;
	return false;
}

int64_t rules_limit(const struct rules *rules, enum rule rule, const char *test)
{
	int64_t bytes = rules->limits[rule];

	array_for_each(struct test_limit, limit, rules->test_limits)
		if (glob_matches(limit->glob, test))
			bytes = limit->bytes;
	return bytes;
}

static int64_t finest_limit(const struct rules *rules, enum rule rule)
{
	int64_t finest = rules->limits[rule] == NO_LIMIT ? G_MAXINT64 : rules->limits[rule];

	array_for_each(struct test_limit, limit, rules->test_limits)
		finest = rule == RULE_TEST_LEAK ? MIN(finest, limit->bytes) : finest;
	return finest;
}

static char *too_fine(const char *name, int64_t limit, int64_t rate)
{
	g_autoptr(GString) text = g_string_new(NULL);
	int64_t enough = limit < FINEST_LIMIT_IN_RATES ? 0 : 1ll << (g_bit_storage(limit / FINEST_LIMIT_IN_RATES) - 1);

	g_string_printf(text, "a limit of %s bytes is too fine for --%s when one block is sampled in %s bytes: ",
			grouped(limit), name, grouped(rate));
	if (enough)
		g_string_append_printf(text, "trace with --sample %d%s or less, or ",
				       (int)(enough < 1024 ? enough : enough / 1024), enough < 1024 ? "" : "k");
	return g_strconcat(text->str, "trace without --sample", NULL);
}

char *rules_obstacle(const struct rules *rules, enum rule rule, const struct method *method,
		     const struct families *families)
{
	const struct rule_kind *kind = &rule_kinds[rule];
	bool is_sampled = kind->counts_bytes && method->sample_bytes > 0 && families_have(families, FAMILY_HEAP);

	if (!rules_have(rules, rule))
		return NULL;
	if (kind->counts_bytes && !method_counts(method, families))
		return g_strdup_printf(
			"--%s needs bytes, and --no-heap counts none but those of pools: trace without it, or choose a pool with --family",
			kind->name);
	if (rule == RULE_PEAK && !families_have_peak(families))
		return g_strdup_printf(
			"--%s needs a peak, and those of several families do not add up: choose one with --family",
			kind->name);
	if (rule == RULE_HANDLES && method->one_library)
		return g_strdup_printf("--%s needs handles, and --lib probes none: trace without it", kind->name);
	if (is_sampled && rule == RULE_STEADY)
		return g_strdup_printf("--%s needs an exact capture: trace without --sample", kind->name);
	if (is_sampled && finest_limit(rules, rule) / FINEST_LIMIT_IN_RATES < method->sample_bytes)
		return too_fine(kind->name, finest_limit(rules, rule), method->sample_bytes);
	return NULL;
}
