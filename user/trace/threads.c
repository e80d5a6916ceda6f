#include "trace/threads.h"

GHashTable *threads_new(void)
{
	return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

/* A thread's end may be told twice, and no id is kept past it. */
void threads_apply(GHashTable *threads, const struct cut_event *event, struct interval *interval)
{
	void *id = GSIZE_TO_POINTER(event->thread.id);
	const struct handle_change *old = g_hash_table_lookup(threads, id);
	struct handle_change thread = { .birth = interval->number,
					.stack = event->thread.stack,
					.type = g_intern_static_string(THREAD_TYPE),
					.maker = g_intern_static_string(event->thread.stack ? "pthread_create" :
											      "clone"),
					.ender = g_intern_static_string("its end") };

	if (old)
		interval_add_handles(interval, old, (struct handle_counts){ .ended = 1 });
	g_hash_table_remove(threads, id);
	if (event->kind == EVENT_THREAD_STARTED) {
		interval_add_handles(interval, &thread, (struct handle_counts){ .made = 1 });
		g_hash_table_insert(threads, id, g_memdup2(&thread, sizeof(thread)));
	}
}
