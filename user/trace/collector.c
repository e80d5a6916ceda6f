#include "trace/collector.h"

#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>

#include "base/sums.h"
#include "base/units.h"
#include "trace/history.h"
#include "trace/images.h"
#include "trace/marks.h"
#include "trace/ring.h"
#include "trace/stack_tree.h"
#include "trace/warnings.h"

#define DRAIN_PERIOD_MS 10
#define HARVEST_PERIOD_NS (250 * NS_PER_MS)

struct slot {
	struct image *image;
	struct history *history;
	bool published, retired;
	bool newly_described; /* so it is handed over even with no new record */
	int perf_map;
	__u64 reported[COUNTERS];
	GHashTable *warning_counts; /* by interned code */
};

struct collector {
	struct programs *programs;
	const struct duties *duties;
	struct modules *modules;
	struct codes *codes;
	struct recorder *recorder;
	const GArray *marks;
	struct ring *ring;
	int notices;
	GThread *thread;
	int stopping;

	GMutex lock; /* over the rest, and the ring */
	struct stack_tree *stacks;
	GHashTable *slots; /* by their image's id */
	GPtrArray *news;
	int64_t last_process;
	__u64 reported[COUNTERS]; /* of those that belong to no image */
	int64_t origin_ns, harvested_ns;
};

static const char *const source_names[SOURCE_SYMBOL] = {
	"start", "end", "env", "header", "timer", "shell", TESTS_SOURCE
};

static GPtrArray *news_new(void)
{
	return g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
}

static void add_slot(struct collector *collector, struct image *image)
{
	struct slot *slot = g_new(struct slot, 1);

	*slot = (struct slot){
		.image = image,
		.history = history_create(collector->duties->packs, collector->origin_ns,
					  (int64_t)collector->programs->control->timeline_bytes),
		.perf_map = -1,
		.warning_counts = g_hash_table_new(NULL, NULL),
	};
	history_records(slot->history)->id = ++collector->last_process;
	g_hash_table_insert(collector->slots, GUINT_TO_POINTER(image->id), slot);
}

static void slot_destroy(void *data)
{
	struct slot *slot = data;

	history_destroy(slot->history);
	g_hash_table_unref(slot->warning_counts);
	close_fd(&slot->perf_map);
	g_free(slot);
}

static struct slot *slot_of(struct collector *collector, const struct image *image)
{
	return g_hash_table_lookup(collector->slots, GUINT_TO_POINTER(image->id));
}

/* NULL for an image that has been removed. */
static struct history *history_of(const struct collector *collector, uint32_t id)
{
	const struct slot *slot = g_hash_table_lookup(collector->slots, GUINT_TO_POINTER(id));

	return slot ? slot->history : NULL;
}

static void add_cut(struct collector *collector, const struct cut_event *event, const char *label)
{
	struct history *history = history_of(collector, event->moment.image);
	const char *source = NULL;

	if (event->kind == EVENT_MARKER && event->marker.source >= SOURCE_SYMBOL) {
		struct mark *mark = &g_array_index(collector->marks, struct mark, event->marker.source - SOURCE_SYMBOL);

		mark->fired = true;
		label = mark->symbol;
		source = mark->source;
	} else if (event->kind == EVENT_MARKER) {
		source = g_intern_static_string(source_names[event->marker.source]);
		label = label ?: event->marker.source == SOURCE_TESTS ? NO_TEST : source;
	}
	if (history)
		history_add_cut(history, event, label, source);
}

static void add_pack_call(struct collector *collector, struct cut_event event, const char *label)
{
	const struct row *row = packs_row(collector->duties->packs, event.pack.row);
	unsigned nesting = event.pack.stack ? nesting_judge(collector->duties->nesting, collector->stacks,
							    event.pack.stack, row->section) :
					      0;

	event.pack.flags |= nesting & NESTED ? PACK_NESTED : 0;
	/* Otherwise the op has thrown, and left its name behind. */
	add_cut(collector, &event, row->role.kind == ROLE_NAME || nesting & UNDER_OP ? label : NULL);
}

static void add_birth(struct collector *collector, const struct birth_event *birth, size_t size)
{
	struct image *image = image_at(collector->programs, birth->start.moment.image);
	struct cut_event start = birth->start;

	add_slot(collector, image);
	start.kind = EVENT_MARKER;
	if (start.moment.epoch)
		add_cut(collector, &start, NULL);
	g_ptr_array_add(collector->news, g_bytes_new(birth, size));
	if (!image->held)
		eventfd_write(collector->notices, 1);
}

static void on_event(const void *event, size_t size, void *data)
{
	struct collector *collector = data;
	const char *label = size > sizeof(struct cut_event) ? ((const struct label_event *)event)->label : NULL;

	switch (*(const __u64 *)event) {
	case EVENT_STACK:
		stack_tree_add(collector->stacks, event, size);
		break;
	case EVENT_MODULE:
		modules_add_event(collector->modules, event);
		break;
	case EVENT_CODE:
		codes_add(collector->codes, event);
		break;
	case EVENT_CODE_PIECE:
		codes_add_piece(collector->codes, event, size);
		break;
	case EVENT_BIRTH:
		add_birth(collector, event, size);
		break;
	case EVENT_LOADED:
		g_ptr_array_add(collector->news, g_bytes_new(event, size));
		break;
	case EVENT_NOTICE:
		eventfd_write(collector->notices, 1);
		break;
	case EVENT_PACK:
		add_pack_call(collector, *(const struct cut_event *)event, label);
		break;
	default:
		add_cut(collector, event, label);
	}
}

static void on_change(const struct change_key *key, const struct change_value *value, void *collector)
{
	struct history *history = history_of(collector, key->image);

	if (history)
		history_add_change(history, key, value);
}

static void hand_over(struct collector *collector, struct slot *slot)
{
	const struct image *image = slot->image;
	g_autoptr(process) records = history_end_harvest(slot->history);

	warnings_from_counters(records->warnings, image, slot->reported);
	if (!records->markers->len && !records->warnings->len && !slot->newly_described)
		return;
	slot->newly_described = false;

	GArray *rows = stack_tree_store(collector->stacks, records);

	records->stacks_cut = (int64_t)image->counters[COUNT_STACK_CUT];
	records->frames_walked = (int64_t)image->frames;
	records->stacks_walked = (int64_t)image->walks;
	recorder_add(collector->recorder, rows, g_steal_pointer(&records));
}

static void hand_over_lost_processes(struct collector *collector)
{
	struct image tally = { .counters[COUNT_PROCESS_LOST] = collector->programs->control->lost_processes };
	g_autoptr(process) nobody = process_create(&(struct process){ 0 });

	warnings_from_counters(nobody->warnings, &tally, collector->reported);
	if (nobody->warnings->len)
		recorder_add(collector->recorder, array_new(sizeof(struct stack_row), NULL), g_steal_pointer(&nobody));
}

static void begin_harvest(void *id, void *slot, void *unused)
{
	history_begin_harvest(((struct slot *)slot)->history);
}

static void count_failed_harvest(void *id, void *slot, void *unused)
{
	__sync_fetch_and_add(&((struct slot *)slot)->image->counters[COUNT_NO_MEMORY], 1);
}

/* Returns whether the slot is done with. */
static gboolean end_harvest(void *id, void *data, void *owner)
{
	struct collector *collector = owner;
	struct slot *slot = data;

	if (slot->published)
		hand_over(collector, slot);
	if (!slot->retired)
		return false;
	if (slot->image->jit)
		recorder_add_perf_map(collector->recorder, slot->image->jit, g_steal_fd(&slot->perf_map));
	image_free(collector->programs, slot->image);
	return true;
}

static void harvest(struct collector *collector)
{
	ring_drain(collector->ring); /* the end of a retired image must not wait for another harvest */
	g_hash_table_foreach(collector->slots, begin_harvest, NULL);

	int side = programs_switch_sides(collector->programs);

	/* The cuts and stacks that those changes refer to all have their room in the ring by now. */
	ring_drain(collector->ring);
	if (!programs_take_changes(collector->programs, side, on_change, collector))
		g_hash_table_foreach(collector->slots, count_failed_harvest, NULL);
	g_hash_table_foreach_remove(collector->slots, end_harvest, collector);
	hand_over_lost_processes(collector);
	collector->harvested_ns = now_ns();
}

static void *collect(void *data)
{
	struct collector *collector = data;
	const volatile struct control *control = collector->programs->control;
	struct pollfd ring = { collector->programs->maps.ring, POLLIN, 0 };

	while (!g_atomic_int_get(&collector->stopping)) {
		poll(&ring, 1, DRAIN_PERIOD_MS);
		g_mutex_lock(&collector->lock);
		ring_drain(collector->ring);
		if (now_ns() - collector->harvested_ns > HARVEST_PERIOD_NS ||
		    (int64_t)control->changes[control->side] > collector->programs->changes_capacity / 8)
			harvest(collector);
		g_mutex_unlock(&collector->lock);
		/* poll() returns at once while the ring is not empty. Let events gather, and others have the lock. */
		g_usleep(500);
	}
	return NULL;
}

struct collector *collector_create(struct programs *programs, const struct duties *duties, struct modules *modules,
				   struct codes *codes, struct recorder *recorder, const GArray *marks, GError **error)
{
	struct collector *collector = g_new(struct collector, 1);

	*collector = (struct collector){ .programs = programs,
					 .duties = duties,
					 .modules = modules,
					 .codes = codes,
					 .recorder = recorder,
					 .marks = marks };
	collector->ring = ring_open(programs->maps.ring, on_event, collector, error);
	if (!collector->ring) {
		g_free(collector);
		return NULL;
	}
	collector->notices = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	collector->stacks = stack_tree_create();
	collector->slots = g_hash_table_new_full(NULL, NULL, NULL, slot_destroy);
	collector->news = news_new();
	collector->origin_ns = now_ns();
	collector->thread = g_thread_new("collector", collect, collector);
	return collector;
}

void collector_destroy(struct collector *collector)
{
	g_atomic_int_set(&collector->stopping, true);
	g_thread_join(collector->thread);
	g_hash_table_unref(collector->slots);
	g_ptr_array_unref(collector->news);
	stack_tree_destroy(collector->stacks);
	ring_close(collector->ring);
	close_fd(&collector->notices);
	g_free(collector);
}

int collector_notice_fd(const struct collector *collector)
{
	return collector->notices;
}

GPtrArray *collector_take_news(struct collector *collector)
{
	LOCK_SCOPE(&collector->lock);

	ring_drain(collector->ring);

	GPtrArray *news = collector->news;

	collector->news = news_new();
	return news;
}

struct image *collector_join(struct collector *collector, int pid, const struct image *template)
{
	LOCK_SCOPE(&collector->lock);
	struct image *image = image_create(collector->programs, pid, template);

	if (image)
		add_slot(collector, image);
	return image;
}

void collector_publish(struct collector *collector, struct image *image, const struct process *description)
{
	LOCK_SCOPE(&collector->lock);
	struct slot *slot = slot_of(collector, image);

	process_describe(history_records(slot->history), description);
	slot->published = slot->newly_described = true;
}

void collector_mark(struct collector *collector, struct image *image, struct marker_details details, const char *label)
{
	LOCK_SCOPE(&collector->lock);
	struct cut_event event = { .kind = EVENT_MARKER, .marker = details, .moment = clock_cut(image) };

	add_cut(collector, &event, label);
	if (details.source == SOURCE_END && image->counting && !image->fate)
		history_records(slot_of(collector, image)->history)->outlived_tracing = true;
	if (details.source == SOURCE_START || details.source == SOURCE_END)
		__atomic_store_n(&image->counting, details.source == SOURCE_START, __ATOMIC_SEQ_CST);
}

void collector_arm_pools(struct collector *collector, struct image *image, const GArray *pools)
{
	LOCK_SCOPE(&collector->lock);

	array_for_each(GQuark, pool, pools)
		history_arm_pool(slot_of(collector, image)->history, *pool);
}

int64_t collector_process_id(struct collector *collector, const struct image *image)
{
	LOCK_SCOPE(&collector->lock);

	return history_records(slot_of(collector, image)->history)->id;
}

bool collector_has_end(struct collector *collector, const struct image *image)
{
	LOCK_SCOPE(&collector->lock);

	return history_has_ended(slot_of(collector, image)->history);
}

void collector_warn(struct collector *collector, struct image *image, const char *code, bool incomplete,
		    const char *format, ...)
{
	LOCK_SCOPE(&collector->lock);
	struct slot *slot = slot_of(collector, image);
	int64_t count = sum_add(slot->warning_counts, g_intern_string(code), 1);
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *message = g_strdup_vprintf(format, arguments);
	va_end(arguments);

	warnings_add(history_records(slot->history)->warnings, code, incomplete, count, message);
}

void collector_warn_of_all(struct collector *collector, const char *code, bool incomplete, const char *message)
{
	struct process *nobody = process_create(&(struct process){ 0 });

	warnings_add(nobody->warnings, code, incomplete, 1, message);
	recorder_add(collector->recorder, array_new(sizeof(struct stack_row), NULL), nobody);
}

void collector_retire(struct collector *collector, struct image *image, int perf_map)
{
	LOCK_SCOPE(&collector->lock);
	struct slot *slot = slot_of(collector, image);

	slot->retired = true;
	slot->perf_map = perf_map;
}

GPtrArray *collector_glimpse(struct collector *collector)
{
	LOCK_SCOPE(&collector->lock);
	GPtrArray *glimpses = g_ptr_array_new_with_free_func((GDestroyNotify)glimpse_destroy);
	GHashTableIter each;
	struct slot *slot;

	g_hash_table_iter_init(&each, collector->slots);
	while (g_hash_table_iter_next(&each, NULL, (void **)&slot)) {
		struct glimpse *glimpse = slot->published ? glimpse_create(slot->history, collector->stacks) : NULL;

		if (glimpse)
			g_ptr_array_add(glimpses, glimpse);
	}
	return glimpses;
}

void collector_flush(struct collector *collector)
{
	LOCK_SCOPE(&collector->lock);

	harvest(collector);
}
