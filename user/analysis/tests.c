/*
 * The plain order is setup, call, teardown, unset. But a teardown that fails unsets nothing, a test that saves and
 * restores the environment unsets the variable and sets an older value again, a test may run pytest itself, and one
 * that is marked to be skipped has only a teardown.
 */
#include "analysis/tests.h"

#include <string.h>

enum phase { PHASE_SETUP, PHASE_CALL, PHASE_TEARDOWN, PHASE_UNSET };

struct test_step {
	guint marker;
	enum phase phase;
	const char *id; /* not ended by a NUL */
	size_t id_size;
	guint teardown; /* the index of its test's next, or the count */
	bool begins_test;
};

struct steps {
	const struct test_step *at;
	guint count;
};

static GArray *read_steps(const struct process *process)
{
	static const char *const endings[PHASE_UNSET] = { " (setup)", " (call)", " (teardown)" };
	const char *source = g_intern_static_string(TESTS_SOURCE);
	GArray *steps = array_new(sizeof(struct test_step), NULL);

	array_for_each(struct marker, marker, process->markers) {
		struct test_step step = { marker->number, .id = marker->label };

		if (marker->source != source)
			continue;
		while (step.phase < PHASE_UNSET && !g_str_has_suffix(marker->label, endings[step.phase]))
			step.phase++;
		if (step.phase < PHASE_UNSET)
			step.id_size = MIN(strlen(step.id) - strlen(endings[step.phase]), LONGEST_TEST_ID);
		g_array_append_val(steps, step);
	}
	return steps;
}

static bool is_of(const struct test_step *step, const struct test_step *other)
{
	return step->phase != PHASE_UNSET && step->id_size == other->id_size &&
	       !memcmp(step->id, other->id, step->id_size);
}

static guint id_hash(const void *key)
{
	const struct test_step *step = key;
	guint hash = 0;

	for (size_t i = 0; i < step->id_size; i++)
		hash = hash * 33 + step->id[i];
	return hash;
}

static gboolean id_equal(const void *step, const void *other)
{
	return is_of(step, other);
}

/*
 * Backwards, so that no order of markers takes long. A setup that was only restored is not followed by a later phase.
 * That of the last test may have no successor.
 */
static void link_steps(struct test_step *steps, guint count)
{
	g_autoptr(GHashTable) teardowns = g_hash_table_new(id_hash, id_equal); /* the nearest of each test */
	const struct test_step *next = NULL;
	bool goes_on = false; /* to a later phase of the same test, past any more setups */

	for (guint i = count; i-- > 0;) {
		struct test_step *step = &steps[i];

		if (step->phase == PHASE_UNSET)
			continue;
		if (step->phase == PHASE_TEARDOWN)
			g_hash_table_add(teardowns, step);

		const struct test_step *teardown = g_hash_table_lookup(teardowns, step);

		goes_on = next && is_of(next, step) && (next->phase != PHASE_SETUP || goes_on);
		step->teardown = teardown ? teardown - steps : count;
		step->begins_test = step->phase == PHASE_SETUP && (goes_on || i + 1 == count);
		next = step;
	}
}

/* Returns the count if there is none. */
static guint next_beginning(const struct steps *steps, guint from)
{
	while (from < steps->count && !steps->at[from].begins_test)
		from++;
	return from;
}

/* The first step after a teardown that belongs to another test. */
static guint step_after(const struct steps *steps, guint teardown, guint next)
{
	guint i = teardown + 1;

	while (i < next && (steps->at[i].phase != PHASE_TEARDOWN || is_of(&steps->at[i], &steps->at[teardown])))
		i++;
	return i;
}

/* Tracing may have begun in the middle of a test. */
static guint first_step(const struct steps *steps, bool joined_late)
{
	guint beginning = next_beginning(steps, 0);

	for (guint i = 0; i < beginning && joined_late; i++)
		if (steps->at[i].phase != PHASE_UNSET && steps->at[i].teardown < steps->count)
			return i;
	return beginning;
}

static void test_clear(void *test)
{
	g_free(((struct test *)test)->id);
}

GArray *tests_find(const struct process *process, guint from, guint to)
{
	g_autoptr(GArray) all = read_steps(process);
	struct steps steps = { (struct test_step *)all->data, all->len };
	GArray *tests = array_new(sizeof(struct test), test_clear);

	link_steps((struct test_step *)all->data, all->len);
	for (guint first = first_step(&steps, process->joined_late), next, position = 1; first < steps.count;
	     first = next, position++) {
		const struct test_step *step = &steps.at[first];
		guint teardown = step->teardown;
		bool was_torn_down = teardown < steps.count;

		next = next_beginning(&steps, (was_torn_down ? teardown : first) + 1);

		guint after = was_torn_down ? step_after(&steps, teardown, next) : next;
		bool was_unset = was_torn_down && steps.at[after - 1].phase == PHASE_UNSET;
		guint end = was_unset		? steps.at[after - 1].marker :
			    after < steps.count ? steps.at[after].marker :
						  process->markers->len - 1;
		struct test test = {
			.from = MAX(step->marker, from),
			.to = MIN(end, to),
			.position = position,
			.is_first = position == 1 && step->phase == PHASE_SETUP,
			.is_partial = step->phase != PHASE_SETUP || !was_torn_down || step->marker < from || end > to ||
				      (!was_unset && after == steps.count && process->outlived_tracing),
		};

		if (test.from < test.to || (test.from == test.to && step->marker == end)) {
			test.id = g_strndup(step->id, step->id_size);
			g_array_append_val(tests, test);
		}
	}
	return tests;
}
