#include "trace/history.h"

#include "base/units.h"
#include "trace/handles.h"
#include "trace/mappings.h"
#include "trace/pools.h"
#include "trace/threads.h"

#define MAX_MARKERS 2000000
#define LAST_EPOCH 4000000000u /* well before they wrap */

struct waiting_cut {
	struct cut_event event;
	char *label;
	const char *source;
};

struct history {
	struct process *records;
	const struct packs *packs;
	struct timeline timeline;
	int64_t last_time_ns;
	uint32_t epoch; /* that the last cut began */
	bool ended;
	char *last_label;
	GHashTable *waiting; /* cuts that came early, by epoch */
	GArray *marker_epochs;
	GPtrArray *open;		     /* the intervals not yet handed over; once ended, the last is a stand-in */
	GArray *mapped;			     /* the mmap family's live bytes in each of the latest epochs */
	guint whole_intervals, whole_epochs; /* how many of each were over when this harvest began */
	struct mappings *mappings;
	int64_t unknown_remaps, unseen_handles, dropped_markers;
	struct handles *handles;
	struct pools *pools;
	GHashTable *threads;
};

static void waiting_cut_free(void *cut)
{
	g_free(((struct waiting_cut *)cut)->label);
	g_free(cut);
}

struct history *history_create(const struct packs *packs, int64_t origin_ns, int64_t timeline_bytes)
{
	struct history *history = g_new0(struct history, 1);

	history->records = process_create(&(struct process){ 0 });
	history->packs = packs;
	history->timeline = (struct timeline){ timeline_bytes, origin_ns };
	history->waiting = g_hash_table_new_full(NULL, NULL, NULL, waiting_cut_free);
	history->marker_epochs = array_new(sizeof(uint32_t), NULL);
	history->open = g_ptr_array_new_with_free_func((GDestroyNotify)interval_destroy);
	history->mapped = array_new(sizeof(int64_t), NULL);
	history->mappings = mappings_create();
	history->handles = handles_create(packs);
	history->pools = pools_create(packs);
	history->threads = threads_new();
	return history;
}

void history_destroy(struct history *history)
{
	process_destroy(history->records);
	g_hash_table_unref(history->waiting);
	g_array_unref(history->marker_epochs);
	g_ptr_array_unref(history->open);
	g_array_unref(history->mapped);
	mappings_destroy(history->mappings);
	handles_destroy(history->handles);
	pools_destroy(history->pools);
	g_hash_table_unref(history->threads);
	g_free(history->last_label);
	g_free(history);
}

bool history_has_ended(const struct history *history)
{
	return history->ended;
}

void history_arm_pool(struct history *history, GQuark family)
{
	pools_arm(history->pools, family);
}

static struct interval *current_interval(const struct history *history)
{
	return history->open->len ? g_ptr_array_index(history->open, history->open->len - 1) : NULL;
}

const struct interval *history_open_interval(const struct history *history)
{
	return history->ended ? NULL : current_interval(history);
}

const char *history_last_label(const struct history *history)
{
	return history->last_label;
}

/* It takes the place of the last, if that has its code. */
static void warn(struct history *history, const char *code, bool incomplete, int64_t count, const char *message)
{
	GArray *warnings = history->records->warnings;

	if (warnings->len && g_str_equal(g_array_index(warnings, struct warning, warnings->len - 1).code, code))
		g_array_set_size(warnings, warnings->len - 1);
	warnings_add(warnings, code, incomplete, count, message);
}

static void place_marker(struct history *history, const struct waiting_cut *cut)
{
	const struct marker_details *details = &cut->event.marker;
	struct interval *closed = current_interval(history);

	/* A thread can be held up between reading the time and taking its cut. */
	history->last_time_ns = MAX(history->last_time_ns, (int64_t)details->time_ns - history->timeline.origin_ns);

	struct marker marker = {
		.number = history->marker_epochs->len,
		.label = g_strdup(cut->label),
		.source = cut->source,
		.time_ns = history->last_time_ns,
		.rss_bytes = details->rss_bytes,
		.file_bytes = details->file_bytes,
		.threads = (int32_t)details->threads,
	};

	if (closed)
		closed->closing = marker;
	else
		g_array_append_val(history->records->markers, marker);
	g_array_append_val(history->marker_epochs, history->epoch);
	g_ptr_array_add(history->open, interval_create(marker.number, &history->timeline));
	g_free(history->last_label);
	history->last_label = g_strdup(cut->label);
	history->ended = details->source == SOURCE_END;
}

static void apply_pack_call(struct history *history, const struct waiting_cut *cut)
{
	const struct pack_details *call = &cut->event.pack;
	const struct row *row = packs_row(history->packs, call->row);

	if (row->section->is_pool) {
		pools_apply(history->pools, &cut->event, cut->label, current_interval(history));
	} else if (!(call->flags & PACK_UNSEEN)) {
		handles_apply(history->handles, &cut->event, current_interval(history));
	} else if (!(call->flags & PACK_NESTED)) {
		g_autofree char *message = g_strdup_printf(
			"%s call(s) that make handles went uncounted, as %s was not seen to return or gave more than %d: build its library with -fno-optimize-sibling-calls",
			grouped(++history->unseen_handles), row->function, MAX_HANDLES_AT_ONCE);

		warn(history, "handle-unseen", true, history->unseen_handles, message);
	}
}

static void add_heap_step(struct interval *interval, const struct step_details *details)
{
	interval_add_step(interval, (struct step){ .time_ns = (int64_t)details->time_ns,
						   .stack = details->stack,
						   .family = FAMILY_HEAP,
						   .bytes = details->bytes,
						   .live = details->live,
						   .part_live = details->live });
}

static void end_early(struct history *history)
{
	struct cut_event event = { EVENT_MARKER, .marker = { now_ns(), -1, -1, SOURCE_END, -1 } };

	place_marker(history, &(struct waiting_cut){ event, "end", g_intern_static_string("end") });
	warn(history, "too-many-calls", true, 1,
	     "the record ends after four billion mapping, pool and handle calls: trace for less long");
}

static void apply_cut(struct history *history, const struct waiting_cut *cut)
{
	const struct cut_event *event = &cut->event;

	switch (++history->epoch == LAST_EPOCH ? EVENT_NOTICE : event->kind) {
	case EVENT_NOTICE:
		end_early(history);
		break;
	case EVENT_MARKER:
		if (history->marker_epochs->len < MAX_MARKERS || event->marker.source == SOURCE_END)
			place_marker(history, cut);
		else
			warn(history, "markers-full", true, ++history->dropped_markers,
			     "the markers after the first two million were dropped: place fewer, or trace for less long");
		break;
	case EVENT_UNMAPPING:
		mappings_begin(history->mappings, &event->mapping);
		break;
	case EVENT_MAPPING:
		if (!mappings_end(history->mappings, &event->mapping, current_interval(history)))
			warn(history, "mremap-unknown", true, ++history->unknown_remaps,
			     "mremap resized a mapping from before attach, whose kind could not be read: use `run`");
		break;
	case EVENT_PACK:
		apply_pack_call(history, cut);
		break;
	case EVENT_STEP:
		add_heap_step(current_interval(history), &event->step);
		break;
	case EVENT_THREAD_STARTED:
	case EVENT_THREAD_ENDED:
		threads_apply(history->threads, event, current_interval(history));
		break;
	}

	int64_t mapped = mappings_live_bytes(history->mappings);

	g_array_append_val(history->mapped, mapped);
	interval_note_live(current_interval(history), (int64_t)event->moment.live, mapped,
			   event->kind == EVENT_MAPPING ? event->mapping.stack : 0);
}

void history_add_cut(struct history *history, const struct cut_event *event, const char *label, const char *source)
{
	struct waiting_cut *cut = g_new(struct waiting_cut, 1);

	*cut = (struct waiting_cut){ *event, g_strdup(label), source };
	g_hash_table_insert(history->waiting, GUINT_TO_POINTER(event->moment.epoch), cut);
	while (!history->ended && (cut = g_hash_table_lookup(history->waiting, GUINT_TO_POINTER(history->epoch + 1)))) {
		apply_cut(history, cut);
		g_hash_table_remove(history->waiting, GUINT_TO_POINTER(history->epoch));
	}
}

void history_begin_harvest(struct history *history)
{
	history->whole_intervals = MAX(history->open->len, 1) - 1;
	history->whole_epochs = MAX(history->mapped->len, 1) - 1;
}

static uint32_t interval_of(const struct history *history, uint32_t epoch)
{
	const uint32_t *starts = (uint32_t *)history->marker_epochs->data;
	guint low = 0, high = history->marker_epochs->len;

	while (high - low > 1) {
		guint middle = low + (high - low) / 2;

		if (starts[middle] <= epoch)
			low = middle;
		else
			high = middle;
	}
	return low;
}

void history_add_change(struct history *history, const struct change_key *key, const struct change_value *value)
{
	uint32_t age = history->epoch - key->epoch;

	if (history->ended && key->epoch >= history->epoch)
		return;
	g_assert(age < history->mapped->len);

	guint back = history->marker_epochs->len - interval_of(history, key->epoch);
	struct interval *interval = g_ptr_array_index(history->open, history->open->len - back);

	interval_add(interval, (struct change){ .birth = interval_of(history, key->birth),
						.stack = key->stack,
						.family = FAMILY_HEAP,
						.bytes = value->bytes,
						.blocks = value->blocks,
						.sampled = key->sampled });
	interval_note_live(interval, (int64_t)value->peak,
			   g_array_index(history->mapped, int64_t, history->mapped->len - 1 - age), key->stack);
}

struct process *history_end_harvest(struct history *history)
{
	struct process *records = history->records;

	for (guint i = 0; i < history->whole_intervals; i++)
		interval_move_to(g_ptr_array_index(history->open, i), records);
	g_ptr_array_remove_range(history->open, 0, history->whole_intervals);
	g_array_remove_range(history->mapped, 0, history->whole_epochs);
	pools_describe(history->pools, records->pools);
	if (history->timeline.steps > MAX_STEPS && records->markers->len)
		warn(history, "timeline-full", false, history->timeline.steps - MAX_STEPS,
		     "the timeline stops after a million entries: give --timeline a larger size");
	history->records = process_create(records);
	return records;
}

struct process *history_records(struct history *history)
{
	return history->records;
}
