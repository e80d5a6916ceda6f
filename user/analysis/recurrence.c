#include "analysis/recurrence.h"

#include <string.h>

const char *const habit_names[HABITS] = { "clean", "first", "always", "began", "fixed", "sometimes" };

/* A recurrence while it is being gathered. */
struct draft {
	struct recurrence recurrence; /* first, so that the lists can hold it */
	GHashTable *related; /* of a test, the sites at which it leaked; of a site, the tests that leaked there */
	int64_t frame_bytes, most_leaked;
	bool is_outside_tests;
};

struct gathering {
	const GPtrArray *digests;
	int64_t least_leak;
	GHashTable *tests, *sites; /* drafts, by interned name */
};

static struct draft *draft_for(GHashTable *drafts, const char *name)
{
	struct draft *draft = g_hash_table_lookup(drafts, name);

	if (!draft) {
		draft = g_new(struct draft, 1);
		*draft = (struct draft){ { name, .sightings = array_new(sizeof(struct sighting), NULL), .began = -1 },
					 g_hash_table_new(NULL, NULL) };
		g_hash_table_insert(drafts, (void *)name, draft);
	}
	return draft;
}

static void draft_destroy(void *data)
{
	struct draft *draft = data;

	g_array_unref(draft->recurrence.sightings);
	g_hash_table_unref(draft->related);
	g_free(draft);
}

/* Runs come in order, so this one's is the last or is new. */
static struct sighting *sighting_in(struct draft *draft, guint run)
{
	GArray *sightings = draft->recurrence.sightings;

	if (!sightings->len || g_array_index(sightings, struct sighting, sightings->len - 1).run != run)
		g_array_append_val(sightings, ((struct sighting){ run, .is_first = true }));
	return &g_array_index(sightings, struct sighting, sightings->len - 1);
}

static void prefer_frame(struct draft *draft, const struct digest_part *part)
{
	if (part->kept_bytes >= draft->frame_bytes) {
		draft->frame_bytes = part->kept_bytes;
		draft->recurrence.frame = &part->frame;
	}
}

/* First tests aside, who leaks where. */
static void relate(struct gathering *gathering, const struct digest_entry *entry)
{
	struct draft *test = entry->id ? draft_for(gathering->tests, entry->id) : NULL;

	if (entry->is_first)
		return;
	if (test && entry->least_bytes > gathering->least_leak)
		test->most_leaked = MAX(test->most_leaked, entry->kept_bytes);
	array_for_each(struct digest_part, part, entry->parts) {
		if (part->least_bytes <= gathering->least_leak)
			continue;

		struct draft *site = draft_for(gathering->sites, part->identity);

		prefer_frame(site, part);
		site->is_outside_tests |= !test;
		if (test) {
			prefer_frame(test, part);
			g_hash_table_add(test->related, site);
			g_hash_table_add(site->related, test);
		}
	}
}

/* A first test leaks only where it does so in other positions too. The rest is start-up. */
static int64_t leaked_by(const struct gathering *gathering, const struct draft *test, const struct digest_entry *entry)
{
	int64_t bytes = 0;

	if (!entry->is_first)
		return entry->least_bytes > gathering->least_leak ? entry->kept_bytes : 0;
	array_for_each(struct digest_part, part, entry->parts)
		if (part->least_bytes > gathering->least_leak &&
		    g_hash_table_contains(test->related, g_hash_table_lookup(gathering->sites, part->identity)))
			bytes += part->kept_bytes;
	return MIN(bytes, test->most_leaked);
}

/* A test may run several times in one capture. The worst counts, and a first test last. */
static void sight_test(const struct gathering *gathering, struct draft *test, const struct digest_entry *entry,
		       guint run)
{
	struct sighting *sighting = sighting_in(test, run);
	GHashTableIter each;
	void *site;

	if ((compare(sighting->is_first, entry->is_first) ?: compare(entry->kept_bytes, sighting->kept_bytes)) > 0)
		*sighting =
			(struct sighting){ run, entry->kept_bytes, leaked_by(gathering, test, entry), entry->is_first };
	/* A shard without this test says nothing of its lines. */
	g_hash_table_iter_init(&each, test->related);
	while (g_hash_table_iter_next(&each, &site, NULL))
		sighting_in(site, run)->is_first &= entry->is_first;
}

static void sight(const struct gathering *gathering, const struct digest_entry *entry, guint run)
{
	struct draft *test = entry->id ? g_hash_table_lookup(gathering->tests, entry->id) : NULL;

	if (test)
		sight_test(gathering, test, entry, run);
	array_for_each(struct digest_part, part, entry->parts) {
		struct draft *site = g_hash_table_lookup(gathering->sites, part->identity);

		if (!site || (entry->is_first && !g_hash_table_contains(test->related, site)))
			continue;

		struct sighting *sighting = sighting_in(site, run);
		int64_t bytes = entry->is_first ? MIN(part->kept_bytes, site->frame_bytes) : part->kept_bytes;

		sighting->is_first &= entry->is_first;
		sighting->kept_bytes += bytes;
		sighting->leaked_bytes += part->least_bytes > gathering->least_leak ? bytes : 0;
	}
}

static void sight_run(const struct gathering *gathering, guint run)
{
	const struct digest *digest = g_ptr_array_index(gathering->digests, run);
	GHashTableIter each;
	struct draft *site;

	array_for_each(struct digest_entry, entry, digest->entries)
		sight(gathering, entry, run);
	g_hash_table_iter_init(&each, gathering->sites);
	while (g_hash_table_iter_next(&each, NULL, (void **)&site))
		if (site->is_outside_tests)
			sighting_in(site, run)->is_first = false;
}

static void conclude(struct recurrence *recurrence, int64_t least_leak)
{
	guint telling = 0, changes = 0;
	bool leaks = false, pays = false;
	int64_t sum = 0;

	array_for_each(struct sighting, sighting, recurrence->sightings) {
		bool now = sighting->leaked_bytes > 0;

		pays |= sighting->is_first && sighting->kept_bytes > least_leak;
		if (sighting->is_first && !now)
			continue;
		if (telling && now && !leaks && recurrence->began < 0)
			recurrence->began = (int)sighting->run;
		changes += telling++ && now != leaks;
		leaks = now;
		recurrence->leaking_runs += now;
		sum += sighting->leaked_bytes;
	}
	recurrence->mean_bytes = sum / MAX(recurrence->sightings->len, 1);
	if (!recurrence->leaking_runs)
		recurrence->habit = pays ? HABIT_FIRST : HABIT_CLEAN;
	else
		recurrence->habit = !changes	? HABIT_ALWAYS :
				    changes > 1 ? HABIT_SOMETIMES :
				    leaks	? HABIT_BEGAN :
						  HABIT_FIXED;
}

static int worst_first(const void *first, const void *second)
{
	const struct recurrence *a = *(struct recurrence *const *)first, *b = *(struct recurrence *const *)second;

	return compare(b->mean_bytes, a->mean_bytes) ?: compare(b->habit, a->habit) ?: strcmp(a->name, b->name);
}

static GPtrArray *ranked(GHashTable *drafts, int64_t least_leak)
{
	GPtrArray *list = g_ptr_array_new_with_free_func(draft_destroy);
	GHashTableIter each;
	struct draft *draft;

	g_hash_table_iter_init(&each, drafts);
	while (g_hash_table_iter_next(&each, NULL, (void **)&draft)) {
		conclude(&draft->recurrence, least_leak);
		g_ptr_array_add(list, draft);
	}
	g_ptr_array_sort(list, worst_first);
	return list;
}

struct recurrences *recurrences_find(const GPtrArray *digests, int64_t least_leak)
{
	g_autoptr(GHashTable) tests = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) sites = g_hash_table_new(NULL, NULL);
	struct gathering gathering = { digests, least_leak, tests, sites };
	struct recurrences *recurrences = g_new(struct recurrences, 1);

	for (guint run = 0; run < digests->len; run++)
		array_for_each(struct digest_entry, entry, ((struct digest *)digests->pdata[run])->entries)
			relate(&gathering, entry);
	for (guint run = 0; run < digests->len; run++)
		sight_run(&gathering, run);
	*recurrences = (struct recurrences){ digests, ranked(tests, least_leak), ranked(sites, least_leak) };
	return recurrences;
}

void recurrences_destroy(struct recurrences *recurrences)
{
	g_ptr_array_unref(recurrences->tests);
	g_ptr_array_unref(recurrences->sites);
	g_free(recurrences);
}
