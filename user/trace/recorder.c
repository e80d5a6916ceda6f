#include "trace/recorder.h"

#include "trace/stack_tree.h"

/* One without records ends the thread. */
struct batch {
	GArray *stacks;
	struct process *records;
};

struct recorder {
	struct capture_writer *writer;
	struct modules *modules;
	GAsyncQueue *queue;
	GThread *thread;
	GHashTable *locations; /* ids, by frame */
	int failed;
};

static void batch_free(void *data)
{
	struct batch *batch = data;

	g_clear_pointer(&batch->stacks, g_array_unref);
	g_clear_pointer(&batch->records, process_destroy);
	g_free(batch);
}

static int64_t location_of(struct recorder *recorder, uint64_t frame)
{
	gsize id = GPOINTER_TO_SIZE(g_hash_table_lookup(recorder->locations, GSIZE_TO_POINTER(frame)));

	if (!id) {
		g_autoptr(GArray) frames = modules_frames_at(recorder->modules, frame);

		id = g_hash_table_size(recorder->locations) + 1;
		g_hash_table_insert(recorder->locations, GSIZE_TO_POINTER(frame), GSIZE_TO_POINTER(id));
		capture_writer_add_location(recorder->writer, (int64_t)id, frames);
	}
	return (int64_t)id;
}

static void *record(void *data)
{
	struct recorder *recorder = data;
	struct batch *batch;

	while ((batch = g_async_queue_pop(recorder->queue))->records) {
		array_for_each(struct stack_row, row, batch->stacks)
			capture_writer_add_stack(recorder->writer, row->id, row->caller,
						 location_of(recorder, row->frame));
		capture_writer_add_process(recorder->writer, batch->records);
		if (!capture_writer_commit(recorder->writer, NULL))
			g_atomic_int_set(&recorder->failed, true);
		batch_free(batch);
	}
	batch_free(batch);
	return NULL;
}

struct recorder *recorder_create(struct modules *modules)
{
	struct recorder *recorder = g_new0(struct recorder, 1);

	recorder->modules = modules;
	recorder->queue = g_async_queue_new_full(batch_free);
	recorder->locations = g_hash_table_new(NULL, NULL);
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
	g_async_queue_unref(recorder->queue);
	g_hash_table_unref(recorder->locations);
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

	*batch = (struct batch){ stacks, records };
	g_async_queue_push(recorder->queue, batch);
}

bool recorder_failed(struct recorder *recorder)
{
	return g_atomic_int_get(&recorder->failed);
}

bool recorder_finish(struct recorder *recorder, GError **error)
{
	stop_thread(recorder);
	capture_writer_finish(recorder->writer);
	return capture_writer_commit(recorder->writer, error);
}
