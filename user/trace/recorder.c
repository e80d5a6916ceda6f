#include "trace/recorder.h"

#include "base/units.h"
#include "binary/perf_map.h"
#include "trace/naming.h"
#include "trace/stack_tree.h"

#define JIT_ADDRESS ((1ull << JIT_ADDRESS_BITS) - 1)
#define COMMIT_PERIOD_NS (100 * NS_PER_MS)

/* Records, the perf map of one image, or someone who waits for a commit. One with none of them ends the thread. */
struct batch {
	GArray *stacks;
	struct process *records;
	uint32_t jit;
	int perf_map;
	GAsyncQueue *waiter;
};

struct recorder {
	struct capture_writer *writer;
	struct naming *names;
	struct codes *codes;
	GAsyncQueue *queue;
	GThread *thread;
	GHashTable *locations; /* ids, by frame */
	GHashTable *generated; /* the addresses that wait for a perf map, by an image's jit */
	GMutex naming;
	int failed;
};

static void batch_free(void *data)
{
	struct batch *batch = data;

	g_clear_pointer(&batch->stacks, g_array_unref);
	g_clear_pointer(&batch->records, process_destroy);
	close_fd(&batch->perf_map);
	g_free(batch);
}

static GArray *generated_by(struct recorder *recorder, uint32_t jit)
{
	if (!g_hash_table_contains(recorder->generated, GUINT_TO_POINTER(jit)))
		g_hash_table_insert(recorder->generated, GUINT_TO_POINTER(jit), perf_map_questions_new());
	return g_hash_table_lookup(recorder->generated, GUINT_TO_POINTER(jit));
}

GArray *recorder_frames_at(struct recorder *recorder, uint64_t frame)
{
	LOCK_SCOPE(&recorder->naming);

	frame &= frame & FRAME_JIT ? JIT_ADDRESS : UINT64_MAX;
	return frame & FRAME_PYTHON ? codes_frames_at(recorder->codes, frame) :
				      naming_frames_at(recorder->names, frame);
}

static int64_t location_of(struct recorder *recorder, uint64_t frame)
{
	gsize id = GPOINTER_TO_SIZE(g_hash_table_lookup(recorder->locations, GSIZE_TO_POINTER(frame)));

	if (id)
		return (int64_t)id;
	id = g_hash_table_size(recorder->locations) + 1;
	g_hash_table_insert(recorder->locations, GSIZE_TO_POINTER(frame), GSIZE_TO_POINTER(id));
	if (frame & FRAME_JIT) {
		GArray *questions = generated_by(recorder, (frame ^ FRAME_JIT) >> JIT_ADDRESS_BITS);

		frame &= JIT_ADDRESS;
		g_array_append_val(questions, ((struct perf_map_question){ .address = frame, .id = (int64_t)id }));
	}

	g_autoptr(GArray) frames = recorder_frames_at(recorder, frame);

	capture_writer_add_location(recorder->writer, (int64_t)id, frames);
	return (int64_t)id;
}

static void write_naming_warnings(struct recorder *recorder)
{
	LOCK_SCOPE(&recorder->naming);
	g_autoptr(process) nobody = process_create(&(struct process){ 0 });

	naming_warn(recorder->names, nobody->warnings);
	capture_writer_add_process(recorder->writer, nobody);
}

static void write_records(struct recorder *recorder, const struct batch *batch)
{
	array_for_each(struct stack_row, row, batch->stacks)
		capture_writer_add_stack(recorder->writer, row->id, row->caller, location_of(recorder, row->frame));
	capture_writer_add_process(recorder->writer, batch->records);
	write_naming_warnings(recorder);
}

static void write_generated_names(struct recorder *recorder, const struct batch *batch)
{
	GArray *questions = generated_by(recorder, batch->jit);

	perf_map_answer(batch->perf_map, questions);
	array_for_each(struct perf_map_question, question, questions)
		if (question->name)
			capture_writer_name_location(recorder->writer, question->id, question->name);
	g_hash_table_remove(recorder->generated, GUINT_TO_POINTER(batch->jit));
}

static void *record(void *data)
{
	struct recorder *recorder = data;
	int64_t committed_ns = 0;
	struct batch *batch;

	while ((batch = g_async_queue_pop(recorder->queue))->records || batch->jit || batch->waiter) {
		g_autoptr(GAsyncQueue) waiter = batch->waiter;

		if (!waiter)
			(batch->records ? write_records : write_generated_names)(recorder, batch);
		batch_free(batch);
		if (!waiter && g_async_queue_length(recorder->queue) > 0 && now_ns() - committed_ns < COMMIT_PERIOD_NS)
			continue;
		if (!capture_writer_commit(recorder->writer, NULL))
			g_atomic_int_set(&recorder->failed, true);
		committed_ns = now_ns();
		if (waiter)
			g_async_queue_push(waiter, recorder);
	}
	batch_free(batch);
	return NULL;
}

struct recorder *recorder_create(struct modules *modules, struct codes *codes)
{
	struct recorder *recorder = g_new0(struct recorder, 1);

	recorder->names = naming_create(modules);
	recorder->codes = codes;
	recorder->queue = g_async_queue_new_full(batch_free);
	recorder->locations = g_hash_table_new(NULL, NULL);
	recorder->generated = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	return recorder;
}

static void stop_thread(struct recorder *recorder)
{
	recorder_add(recorder, NULL, NULL);
	if (recorder->thread)
		g_thread_join(g_steal_pointer(&recorder->thread));
}

void recorder_destroy(struct recorder *recorder)
{
	stop_thread(recorder);
	naming_destroy(recorder->names);
	g_async_queue_unref(recorder->queue);
	g_hash_table_unref(recorder->locations);
	g_hash_table_unref(recorder->generated);
	g_free(recorder);
}

bool recorder_publish(struct recorder *recorder, struct capture_writer *writer, GError **error)
{
	if (!capture_writer_publish(writer, error))
		return false;
	recorder->writer = writer;
	recorder->thread = g_thread_new("recorder", record, recorder);
	return true;
}

void recorder_add(struct recorder *recorder, GArray *stacks, struct process *records)
{
	struct batch *batch = g_new(struct batch, 1);

	*batch = (struct batch){ stacks, records, .perf_map = -1 };
	g_async_queue_push(recorder->queue, batch);
}

void recorder_add_perf_map(struct recorder *recorder, uint32_t jit, int map)
{
	struct batch *batch = g_new(struct batch, 1);

	*batch = (struct batch){ .jit = jit, .perf_map = map };
	g_async_queue_push(recorder->queue, batch);
}

bool recorder_wait(struct recorder *recorder)
{
	g_autoptr(GAsyncQueue) waiter = g_async_queue_new();
	struct batch batch = { .perf_map = -1, .waiter = g_async_queue_ref(waiter) };

	g_async_queue_push(recorder->queue, g_memdup2(&batch, sizeof(batch)));
	g_async_queue_pop(waiter);
	return !recorder_failed(recorder);
}

bool recorder_failed(struct recorder *recorder)
{
	return g_atomic_int_get(&recorder->failed);
}

bool recorder_finish(struct recorder *recorder, GError **error)
{
	stop_thread(recorder);
	return capture_writer_finish(recorder->writer, error);
}
