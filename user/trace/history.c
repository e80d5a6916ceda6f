#include "trace/history.h"

#include "trace/handles.h"
#include "trace/mappings.h"

struct waiting_cut {
	struct cut_event event;
	char *label;
	const char *source;
};

struct history {
	struct process *records;
	int64_t origin_ns, last_time_ns;
	uint32_t epoch; /* that the last cut began */
	bool ended;
	GHashTable *waiting; /* cuts that came early, by epoch */
	GArray *marker_epochs;
	GPtrArray *open;		     /* the intervals not yet handed over; once ended, the last is a stand-in */
	GArray *mapped;			     /* the mmap family's live bytes in each of the latest epochs */
	guint whole_intervals, whole_epochs; /* how many of each were over when this harvest began */
	struct mappings *mappings;
	int64_t unknown_remaps;
	GHashTable *handles, *threads;
};

static void waiting_cut_free(void *cut)
{
	g_free(((struct waiting_cut *)cut)->label);
	g_free(cut);
}

struct history *history_create(int64_t origin_ns)
{
	struct history *history = g_new0(struct history, 1);

	history->records = process_create(&(struct process){ 0 });
	history->origin_ns = origin_ns;
	history->waiting = g_hash_table_new_full(NULL, NULL, NULL, waiting_cut_free);
	history->marker_epochs = array_new(sizeof(uint32_t), NULL);
	history->open = g_ptr_array_new_with_free_func((GDestroyNotify)interval_destroy);
	history->mapped = array_new(sizeof(int64_t), NULL);
	history->mappings = mappings_create();
	history->handles = handles_new();
	history->threads = handles_new();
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
	g_hash_table_unref(history->handles);
	g_hash_table_unref(history->threads);
	g_free(history);
}

bool history_has_ended(const struct history *history)
{
	return history->ended;
}

static struct interval *current_interval(const struct history *history)
{
	return history->open->len ? g_ptr_array_index(history->open, history->open->len - 1) : NULL;
}

static void place_marker(struct history *history, const struct waiting_cut *cut)
{
	const struct marker_details *details = &cut->event.marker;
	struct interval *closed = current_interval(history);

	/* A thread can be held up between reading the time and taking its cut. */
	history->last_time_ns = MAX(history->last_time_ns, (int64_t)details->time_ns - history->origin_ns);

	struct marker marker = {
		.number = history->marker_epochs->len,
		.label = g_strdup(cut->label),
		.source = cut->source,
		.time_ns = history->last_time_ns,
		.rss_bytes = details->rss_bytes,
		.threads = (int32_t)details->threads,
	};

	if (closed)
		closed->closing = marker;
	else
		g_array_append_val(history->records->markers, marker);
	g_array_append_val(history->marker_epochs, history->epoch);
	g_ptr_array_add(history->open, interval_create(marker.number));
	history->ended = details->source == SOURCE_END;
}

static void apply_cut(struct history *history, const struct waiting_cut *cut)
{
	const struct cut_event *event = &cut->event;

	history->epoch++;
	switch (event->kind) {
	case EVENT_MARKER:
		place_marker(history, cut);
		break;
	case EVENT_UNMAPPING:
		mappings_begin(history->mappings, &event->mapping);
		break;
	case EVENT_MAPPING:
		if (!mappings_end(history->mappings, &event->mapping, current_interval(history)))
			warnings_add(
				history->records->warnings, "mremap-unknown", true, ++history->unknown_remaps,
				"mremap resized a mapping from before attach, whose kind could not be read: use `run`");
		break;
	case EVENT_HANDLE_MADE:
		handles_made(history->handles, event, current_interval(history));
		break;
	case EVENT_THREAD_STARTED:
	case EVENT_THREAD_ENDED:
		handles_thread_changed(history->threads, event, current_interval(history));
		break;
	default:
		handles_ended(history->handles, event, current_interval(history));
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
	history->records = process_create(records);
	return records;
}

struct process *history_records(struct history *history)
{
	return history->records;
}
