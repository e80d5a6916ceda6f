#include "analysis/claims.h"

#include "analysis/growth.h"
#include "analysis/live_handles.h"

static void charge_clear(void *charge)
{
	g_array_unref(((struct charge *)charge)->sites);
}

static void claim_clear(void *claim)
{
	g_array_unref(((struct claim *)claim)->charges);
	g_clear_pointer(&((struct claim *)claim)->misuses, g_array_unref);
}

GArray *claims_new(void)
{
	return array_new(sizeof(struct claim), claim_clear);
}

/* These two return a pointer that holds until the next is added. */
static struct claim *add_claim(GArray *claims, struct claim claim)
{
	claim.charges = array_new(sizeof(struct charge), charge_clear);
	g_array_append_val(claims, claim);
	return &g_array_index(claims, struct claim, claims->len - 1);
}

static struct charge *add_charge(struct claim *claim, int64_t amount, const struct stack *typical)
{
	struct charge charge = { amount, .typical = typical, .sites = array_new(sizeof(struct span_site), NULL) };

	g_array_append_val(claim->charges, charge);
	return &g_array_index(claim->charges, struct charge, claim->charges->len - 1);
}

static int largest_first(const void *a, const void *b)
{
	return compare(((const struct charge *)b)->amount, ((const struct charge *)a)->amount);
}

static void claim_span(GArray *claims, struct claim template, const struct span *span)
{
	struct claim *claim = add_claim(claims, template);
	bool by_kept = claim->test;

	claim->amount = by_kept ? span->figures.kept_bytes : span->figures.delta_bytes;
	claim->sampled = by_kept ? span->figures.kept_sampled : span->figures.delta_sampled;
	for (guint i = 0; i < span->groups->len; i++) {
		const struct group *group = g_ptr_array_index(span->groups, i);
		int64_t bytes = by_kept ? group->figures.kept_bytes : group->figures.delta_bytes;

		if (bytes <= 0)
			continue;

		struct charge *charge = add_charge(claim, bytes, group_typical_stack(claim->window, group, by_kept));

		charge->sampled = by_kept ? group->figures.kept_sampled : group->figures.delta_sampled;
		for (guint k = 0; k < group->sites->len; k++)
			g_array_append_vals(charge->sites, group->sites->pdata[k], 1);
	}
	g_array_sort(claim->charges, largest_first);
}

static void claim_growth(GArray *claims, struct claim template, bool lenient)
{
	g_autoptr(span) span = span_measure(template.window, template.from, template.to);

	if (template.from < template.to)
		claim_span(claims, template, span);
}

static void claim_tests(GArray *claims, struct claim template, bool lenient)
{
	array_for_each(struct test, test, template.window->tests) {
		g_autoptr(span) span = span_measure_test(template.window, test);

		template.test = test;
		template.from = test->from;
		template.to = test->to;
		claim_span(claims, template, span);
	}
}

/* The claim's markers are those of the interval with the peak, and its one charge is the allocation that reached it. */
static void claim_peak(GArray *claims, struct claim template, bool lenient)
{
	const struct window *window = template.window;
	guint highest = window->from;

	if (window->from == window->to || !window->peaks)
		return;
	for (guint interval = window->from; interval < window->to; interval++)
		highest = window->peaks[interval].bytes > window->peaks[highest].bytes ? interval : highest;

	const struct window_peak *peak = &window->peaks[highest];
	struct claim *claim = add_claim(claims, template);

	claim->from = highest;
	claim->to = highest + 1;
	claim->sampled = claim->amount = MAX(peak->bytes - window->live_bytes[window->from], 0);
	array_for_each(struct test, test, window->tests)
		if (test->from <= claim->from && claim->to <= test->to)
			claim->test = test;

	struct charge *charge =
		add_charge(claim, claim->amount, peak->stack ? capture_stack(window->capture, peak->stack) : NULL);

	charge->sampled = claim->sampled;
}

static void claim_steady_growth(GArray *claims, struct claim template, bool lenient)
{
	const struct window *window = template.window;
	g_autoptr(rounds) rounds = rounds_find(window);

	template.rounds = rounds_count(rounds);
	if (template.rounds < STEADY_ROUNDS || (rounds->is_guess && !lenient))
		return;
	template.from = rounds_marker(rounds, 0);
	template.to = rounds_marker(rounds, template.rounds);

	struct claim *claim = add_claim(claims, template);
	g_autoptr(growth) growth = growth_find(window, rounds, lenient);

	if (!growth)
		return;

	g_autoptr(span) span = span_measure(window, claim->from, claim->to);
	g_autoptr(GHashTable) charges = g_hash_table_new(NULL, NULL); /* each steady site's array */

	claim->amount = MAX(growth->bytes_per_round, 1);
	for (guint i = 0; i < growth->groups->len; i++) {
		const struct growing_group *group = g_ptr_array_index(growth->groups, i);
		GArray *sites = add_charge(claim, MAX(group->bytes_per_round, 1), group->typical)->sites;

		array_for_each(uint64_t, id, group->sites)
			g_hash_table_insert(charges, GSIZE_TO_POINTER(*id), sites);
	}
	for (guint i = 0; i < span->sites->len; i++) {
		const struct span_site *site = g_ptr_array_index(span->sites, i);
		GArray *sites = g_hash_table_lookup(charges, GSIZE_TO_POINTER(site->id));

		if (sites)
			g_array_append_vals(sites, site, 1);
	}
}

static void charge_handles(struct claim *claim, const struct stack *stack, int64_t count)
{
	struct origins *origins = claim->window->origins;
	struct span_site site = { .figures = { .delta_blocks = count, .kept_blocks = count }, .stack = stack };
	struct charge *charge = NULL;

	array_for_each(struct charge, each, claim->charges)
		if (origin_of(origins, each->typical)->frame == origin_of(origins, stack)->frame)
			charge = each;
	charge = charge ?: add_charge(claim, 0, stack);
	charge->amount += count;
	claim->amount += count;
	g_array_append_val(charge->sites, site);
}

static void claim_handle_type(GArray *claims, struct claim template, const struct handle_type *type)
{
	struct claim *claim = add_claim(claims, template);

	claim->type = type->name;
	claim->ender = type->ender;
	if (template.is_misuse) {
		claim->misuses = g_array_ref(type->misuses);
		array_for_each(struct misuse, misuse, type->misuses)
			charge_handles(claim, misuse->made, misuse->count);
	} else {
		claim->closed = type->counts.closed;
		array_for_each(struct handle_site, site, type->sites)
			charge_handles(claim, site->stack, site->live);
	}
	g_array_sort(claim->charges, largest_first);
}

/* Threads too, under their own rule. */
static void claim_handles(GArray *claims, struct claim template, bool lenient)
{
	const struct window *window = template.window;
	g_autoptr(GArray) types = handles_measure(window, window->from, window->to);
	guint earlier = claims->len;

	array_for_each(struct handle_type, type, types) {
		if (handle_type_is_threads(type) != (template.rule == RULE_THREADS))
			continue;
		template.is_misuse = false;
		claim_handle_type(claims, template, type);
		template.is_misuse = true;
		if (type->misuses->len)
			claim_handle_type(claims, template, type);
	}
	if (claims->len == earlier && window->from < window->to)
		add_claim(claims, template);
}

void claims_add(GArray *claims, enum rule rule, const struct window *window, bool lenient)
{
	static void (*const adders[RULES])(GArray *, struct claim, bool) = {
		[RULE_GROWTH] = claim_growth,	     [RULE_TEST_LEAK] = claim_tests, [RULE_PEAK] = claim_peak,
		[RULE_STEADY] = claim_steady_growth, [RULE_HANDLES] = claim_handles, [RULE_THREADS] = claim_handles,
	};

	adders[rule](claims, (struct claim){ rule, window, .from = window->from, .to = window->to }, lenient);
}

int64_t claim_error(const struct claim *claim)
{
	return rule_kinds[claim->rule].counts_bytes ? span_error(claim->window, claim->sampled) : 0;
}

int64_t claim_least(const struct claim *claim)
{
	if (claim->rule == RULE_TEST_LEAK)
		return least_kept(claim->window, claim->amount, claim->sampled);
	return claim->amount - claim_error(claim);
}
