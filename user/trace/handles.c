#include "trace/handles.h"

#include <string.h>

#include "trace/packs.h"

struct handle {
	struct handle_change origin; /* with no counts */
	uint32_t epoch;
	bool live;
};

GHashTable *handles_new(void)
{
	return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

static void account(struct interval *interval, const struct handle *handle, int made, int ended, int misuses)
{
	struct handle_change change = handle->origin;

	change.made = made;
	change.ended = ended;
	change.misuses = misuses;
	interval_add_handles(interval, change);
}

void handles_made(GHashTable *handles, const struct cut_event *event, struct interval *interval)
{
	const struct pack_function *maker = &pack_functions[event->handle.function];
	const struct handle *old = g_hash_table_lookup(handles, GSIZE_TO_POINTER(event->handle.address));
	struct handle *handle = g_new(struct handle, 1);

	/* Made inside this call, it is the same handle. Made before, the library must have ended it by itself. */
	if (old && old->live)
		account(interval, old, old->epoch > event->handle.began ? -1 : 0, old->epoch <= event->handle.began, 0);
	*handle = (struct handle){
		.origin = { .birth = interval->number,
			    .stack = event->handle.stack,
			    .type = g_intern_static_string(maker->handle),
			    .maker = g_intern_static_string(maker->name),
			    .ender = g_intern_static_string(pack_ender(maker->handle)) },
		.epoch = event->moment.epoch,
		.live = true,
	};
	account(interval, handle, 1, 0, 0);
	g_hash_table_insert(handles, GSIZE_TO_POINTER(event->handle.address), handle);
}

void handles_ended(GHashTable *handles, const struct cut_event *event, struct interval *interval)
{
	struct handle *handle = g_hash_table_lookup(handles, GSIZE_TO_POINTER(event->handle.address));

	if (!handle || strcmp(handle->origin.type, pack_functions[event->handle.function].handle) != 0)
		return;
	account(interval, handle, 0, handle->live, !handle->live);
	handle->live = false;
}

/* A thread's end may be told twice, and no id is kept past it. */
void handles_thread_changed(GHashTable *threads, const struct cut_event *event, struct interval *interval)
{
	void *id = GSIZE_TO_POINTER(event->handle.address);
	const struct handle *old = g_hash_table_lookup(threads, id);
	struct handle thread = { .origin = { .birth = interval->number,
					     .stack = event->handle.stack,
					     .type = g_intern_static_string(THREAD_TYPE),
					     .maker = g_intern_static_string(event->handle.stack ? "pthread_create" :
												   "clone"),
					     .ender = g_intern_static_string("its end") } };

	if (old)
		account(interval, old, 0, 1, 0);
	g_hash_table_remove(threads, id);
	if (event->kind == EVENT_THREAD_STARTED) {
		account(interval, &thread, 1, 0, 0);
		g_hash_table_insert(threads, id, g_memdup2(&thread, sizeof(thread)));
	}
}
