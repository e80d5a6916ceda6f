/* Ownership helpers that GLib lacks. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <unistd.h>

static inline void close_fd(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

#define auto_fd __attribute__((cleanup(close_fd))) int

/* Holds a GMutex until the end of the block. */
#define LOCK_SCOPE(mutex) G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(mutex)

/* Makes g_autoptr(name) work for a `struct name`. */
#define DESTROYED_BY(name, destroy) \
	typedef struct name name;   \
	G_DEFINE_AUTOPTR_CLEANUP_FUNC(name, destroy)

/* Loops over a GArray, with `item` pointing to each element in turn. */
#define array_for_each(type, item, array) \
	for (type *item = (type *)(array)->data; item && item < (type *)(array)->data + (array)->len; item++)

static inline GArray *array_new(guint element_size, GDestroyNotify clear)
{
	GArray *array = g_array_new(false, true, element_size);

	g_array_set_clear_func(array, clear);
	return array;
}

/* -1, 0 or 1, for a sort. */
#define compare(a, b) (((a) > (b)) - ((a) < (b)))
