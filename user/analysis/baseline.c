#include "analysis/baseline.h"

#define TOLERANCE 4 /* one part in this many */

struct amount {
	int64_t value, error;
};

struct baseline {
	GHashTable *known; /* the largest struct amount for each key */
};

static GHashTable *amounts_new(void)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

/* A peak is of the whole process. */
static char *key_of(const struct claim *claim, const struct charge *charge)
{
	g_autofree char *identity = claim->rule == RULE_PEAK ?
					    NULL :
					    frame_identity(origin_of(claim->window->origins, charge->typical)->frame);

	return g_strdup_printf("%d %d %s %s", claim->rule, claim->is_misuse, claim->type ?: "", identity ?: "");
}

static char *key_in_test(const struct claim *claim, const char *key)
{
	return g_strconcat(key, "\n", claim->rule == RULE_TEST_LEAK ? claim->test->id : "", NULL);
}

/* By key. Several lines of one function are one sum. */
static GHashTable *amounts_of(const struct claim *claim)
{
	GHashTable *amounts = amounts_new();
	GHashTableIter each;
	struct amount *sum;

	array_for_each(struct charge, charge, claim->charges) {
		g_autofree char *key = key_of(claim, charge);

		if (!g_hash_table_contains(amounts, key))
			g_hash_table_insert(amounts, g_strdup(key), g_new0(struct amount, 1));
		sum = g_hash_table_lookup(amounts, key);
		sum->value += charge->amount;
		sum->error += charge->sampled;
	}
	g_hash_table_iter_init(&each, amounts);
	while (g_hash_table_iter_next(&each, NULL, (void **)&sum))
		sum->error = sum->error ? span_error(claim->window, sum->error) : 0;
	return amounts;
}

static void learn(struct baseline *baseline, const struct claim *claim, bool of_this_test)
{
	g_autoptr(GHashTable) amounts = amounts_of(claim);
	GHashTableIter each;
	struct amount *amount;
	const char *key;

	g_hash_table_iter_init(&each, amounts);
	while (g_hash_table_iter_next(&each, (void **)&key, (void **)&amount)) {
		g_autofree char *whole_key = of_this_test ? key_in_test(claim, key) : g_strdup(key);
		const struct amount *known = g_hash_table_lookup(baseline->known, whole_key);

		if (!known || known->value < amount->value)
			g_hash_table_insert(baseline->known, g_steal_pointer(&whole_key),
					    g_memdup2(amount, sizeof(*amount)));
	}
}

static void learn_rule(struct baseline *baseline, const GPtrArray *windows, enum rule rule, bool of_each_test)
{
	g_autoptr(GArray) claims = claims_new();

	for (guint i = 0; i < windows->len; i++)
		claims_add(claims, rule, g_ptr_array_index(windows, i), true);
	array_for_each(struct claim, claim, claims)
		if (of_each_test || rule != RULE_TEST_LEAK || !claim->test->is_first)
			learn(baseline, claim, of_each_test);
}

struct baseline *baseline_create(const struct capture *capture, const GPtrArray *windows,
				 const struct selection *selection, const struct rules *rules)
{
	struct selection chosen = *selection;
	struct baseline *baseline = g_new(struct baseline, 1);

	baseline->known = amounts_new();
	for (int rule = 0; rule < RULES; rule++)
		if (rules_have(rules, rule))
			learn_rule(baseline, windows, rule, false);
	if (!rules_have(rules, RULE_TEST_LEAK))
		return baseline;

	/* A test that leaks may have been the warm-up then. What it kept there is known of it alone. */
	chosen.warmup = 0;

	g_autoptr(GPtrArray) whole = windows_select(capture, &chosen, NULL);

	learn_rule(baseline, whole, RULE_TEST_LEAK, true);
	return baseline;
}

void baseline_destroy(struct baseline *baseline)
{
	g_hash_table_unref(baseline->known);
	g_free(baseline);
}

/* What the test itself showed comes before what any test did. */
static const struct amount *known_of(const struct baseline *baseline, const struct claim *claim, const char *key)
{
	g_autofree char *of_test = key_in_test(claim, key);

	return g_hash_table_lookup(baseline->known, of_test) ?: g_hash_table_lookup(baseline->known, key);
}

static bool excuses(const struct amount *known, const struct amount *now)
{
	return known && now->value - now->error <= known->value + known->value / TOLERANCE + known->error;
}

void baseline_excuse(const struct baseline *baseline, struct claim *claim)
{
	g_autoptr(GHashTable) amounts = amounts_of(claim);
	int64_t left = 0;

	for (guint i = claim->charges->len; i-- > 0;) {
		struct charge *charge = &g_array_index(claim->charges, struct charge, i);
		g_autofree char *key = key_of(claim, charge);
		const struct amount *known = known_of(baseline, claim, key);

		if (excuses(known, g_hash_table_lookup(amounts, key))) {
			claim->excused += charge->amount;
			claim->sampled -= charge->sampled;
			g_array_remove_index(claim->charges, i);
		} else {
			charge->known = known ? known->value : 0;
			left += charge->amount;
		}
	}
	/* Medians do not add up. */
	if (claim->excused)
		claim->amount = claim->rule == RULE_STEADY ? left : claim->amount - claim->excused;
}
