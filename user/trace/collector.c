#include "trace/collector.h"

#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>

#include "base/units.h"
#include "target/proc.h"
#include "trace/history.h"
#include "trace/marks.h"
#include "trace/ring.h"
#include "trace/stack_tree.h"
#include "trace/warnings.h"

#define DRAIN_PERIOD_MS 10
#define HARVEST_PERIOD_NS (250 * NS_PER_MS)

struct slot {
	struct history *history; /* NULL while the slot is free */
	__u64 reported[COUNTERS];
	GHashTable *warning_counts; /* by interned code */
};

struct collector {
	struct programs *programs;
	struct modules *modules;
	struct recorder *recorder;
	const GArray *marks;
	struct ring *ring;
	int notices;
	GThread *thread;
	int stopping;

	GMutex lock; /* over the rest, and the ring */
	struct stack_tree *stacks;
	struct slot slots[MAX_IMAGES];
	uint32_t last_image;
	int64_t origin_ns, harvested_ns;
};

static const char *const source_names[SOURCE_SYMBOL] = { "start", "end", "env", "header", "timer" };

static struct slot *slot_of(struct collector *collector, const struct image *image)
{
	return &collector->slots[image - collector->programs->images];
}

/* NULL for an image that has been removed. */
static struct history *history_of(const struct collector *collector, uint32_t id)
{
	return collector->programs->images[id % MAX_IMAGES].id == id ? collector->slots[id % MAX_IMAGES].history : NULL;
}

static void add_cut(struct collector *collector, const struct cut_event *event, size_t size)
{
	struct history *history = history_of(collector, event->moment.image);
	const char *label = NULL, *source = NULL;

	if (event->kind == EVENT_MARKER && event->marker.source >= SOURCE_SYMBOL) {
		const struct mark *mark =
			&g_array_index(collector->marks, struct mark, event->marker.source - SOURCE_SYMBOL);

		label = mark->symbol;
		source = mark->source;
	} else if (event->kind == EVENT_MARKER) {
		source = g_intern_static_string(source_names[event->marker.source]);
		label = size > sizeof(*event) ? ((const struct label_event *)event)->label : source;
	}
	if (history)
		history_add_cut(history, event, label, source);
}

static void on_event(const void *event, size_t size, void *data)
{
	struct collector *collector = data;

	switch (*(const __u64 *)event) {
	case EVENT_STACK:
		stack_tree_add(collector->stacks, event, size);
		break;
	case EVENT_MODULE:
		modules_add_event(collector->modules, event, size);
		break;
	case EVENT_NOTICE:
		eventfd_write(collector->notices, 1);
		break;
	default:
		add_cut(collector, event, size);
	}
}

static void on_change(const struct change_key *key, const struct change_value *value, void *collector)
{
	struct history *history = history_of(collector, key->image);

	if (history)
		history_add_change(history, key, value);
}

static void hand_over(struct collector *collector, struct image *image)
{
	struct slot *slot = slot_of(collector, image);
	g_autoptr(process) records = history_end_harvest(slot->history);

	warnings_from_counters(records->warnings, image, slot->reported);
	if (!records->markers->len && !records->warnings->len)
		return;

	GArray *rows = array_new(sizeof(struct stack_row), NULL);

	records->stacks_cut = (int64_t)image->counters[COUNT_STACK_CUT];
	records->stacks_walked = (int64_t)image->walks;
	array_for_each(struct change, change, records->changes)
		change->stack = stack_tree_id(collector->stacks, change->stack, rows);
	array_for_each(struct handle_change, change, records->handle_changes)
		change->stack = stack_tree_id(collector->stacks, change->stack, rows);
	recorder_add(collector->recorder, rows, g_steal_pointer(&records));
}

static void harvest(struct collector *collector)
{
	struct image *images = collector->programs->images;

	for (int i = 0; i < MAX_IMAGES; i++)
		if (collector->slots[i].history)
			history_begin_harvest(collector->slots[i].history);

	int side = programs_switch_sides(collector->programs);

	/* The cuts and stacks that those changes refer to all have their room in the ring by now. */
	ring_drain(collector->ring);

	bool whole = programs_take_changes(collector->programs, side, on_change, collector);

	for (int i = 0; i < MAX_IMAGES; i++) {
		if (!collector->slots[i].history)
			continue;
		if (!whole)
			__sync_fetch_and_add(&images[i].counters[COUNT_NO_MEMORY], 1);
		if (images[i].epochs) /* it has its start marker */
			hand_over(collector, &images[i]);
	}
	collector->harvested_ns = now_ns();
}

static void *collect(void *data)
{
	struct collector *collector = data;
	const volatile struct control *control = collector->programs->control;
	struct pollfd ring = { programs_ring_fd(collector->programs), POLLIN, 0 };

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

struct collector *collector_create(struct programs *programs, struct modules *modules, struct recorder *recorder,
				   const GArray *marks, GError **error)
{
	struct collector *collector = g_new(struct collector, 1);

	*collector =
		(struct collector){ .programs = programs, .modules = modules, .recorder = recorder, .marks = marks };
	collector->ring = ring_open(programs_ring_fd(programs), on_event, collector, error);
	if (!collector->ring) {
		g_free(collector);
		return NULL;
	}
	collector->notices = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	collector->stacks = stack_tree_create();
	collector->origin_ns = now_ns();
	collector->thread = g_thread_new("collector", collect, collector);
	return collector;
}

static void slot_clear(struct slot *slot)
{
	g_clear_pointer(&slot->history, history_destroy);
	g_clear_pointer(&slot->warning_counts, g_hash_table_unref);
	*slot = (struct slot){ 0 };
}

void collector_destroy(struct collector *collector)
{
	g_atomic_int_set(&collector->stopping, true);
	g_thread_join(collector->thread);
	for (int i = 0; i < MAX_IMAGES; i++)
		slot_clear(&collector->slots[i]);
	stack_tree_destroy(collector->stacks);
	ring_close(collector->ring);
	close_fd(&collector->notices);
	g_free(collector);
}

int collector_notice_fd(const struct collector *collector)
{
	return collector->notices;
}

void collector_drain(struct collector *collector)
{
	LOCK_SCOPE(&collector->lock);

	ring_drain(collector->ring);
}

struct image *collector_add_image(struct collector *collector, struct process *description)
{
	LOCK_SCOPE(&collector->lock);

	for (int tries = 0; tries < MAX_IMAGES; tries++) {
		uint32_t id = ++collector->last_image;
		struct image *image = &collector->programs->images[id % MAX_IMAGES];
		struct slot *slot = slot_of(collector, image);

		if (slot->history)
			continue;
		*image = (struct image){ .id = id, .loads = 1 };
		description->id = id;
		slot->history = history_create(description, collector->origin_ns);
		slot->warning_counts = g_hash_table_new(NULL, NULL);
		return image;
	}
	process_destroy(description);
	return NULL;
}

void collector_mark(struct collector *collector, struct image *image, enum marker_source source)
{
	LOCK_SCOPE(&collector->lock);
	struct process *process = history_records(slot_of(collector, image)->history);
	struct proc_status status = proc_status(process->pid);
	struct cut_event event = {
		.kind = EVENT_MARKER,
		.marker = { now_ns(), status.rss_bytes, status.threads, source },
		.moment = clock_cut(image),
	};

	add_cut(collector, &event, sizeof(event));
	process->outlived_tracing |= source == SOURCE_END && image->counting;
	if (source == SOURCE_START || source == SOURCE_END)
		__atomic_store_n(&image->counting, source == SOURCE_START, __ATOMIC_SEQ_CST);
}

void collector_warn(struct collector *collector, struct image *image, const char *code, bool incomplete,
		    const char *format, ...)
{
	LOCK_SCOPE(&collector->lock);
	struct slot *slot = slot_of(collector, image);
	void *key = (void *)g_intern_string(code);
	int count = GPOINTER_TO_INT(g_hash_table_lookup(slot->warning_counts, key)) + 1;
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *message = g_strdup_vprintf(format, arguments);
	va_end(arguments);

	g_hash_table_insert(slot->warning_counts, key, GINT_TO_POINTER(count));
	warnings_add(history_records(slot->history)->warnings, code, incomplete, count, message);
}

void collector_remove_image(struct collector *collector, struct image *image)
{
	LOCK_SCOPE(&collector->lock);

	ring_drain(collector->ring);
	harvest(collector);
	slot_clear(slot_of(collector, image));
}
