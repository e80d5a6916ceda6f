/* Drains the ring and harvests the kernel's counts, on a thread of its own, and feeds the recorder. */
#pragma once

#include "trace/recorder.h"

struct collector;

struct collector *collector_create(struct programs *programs, struct modules *modules, struct recorder *recorder,
				   const GArray *marks, GError **error);
void collector_destroy(struct collector *collector);

/* An eventfd that counts when an image has execed, or loaded code without being held. */
int collector_notice_fd(const struct collector *collector);

/* Returns once all that is in the ring has been read. */
void collector_drain(struct collector *collector);

/* Gives a new image a slot, and takes over its description. It is not counted yet. NULL if there is no room. */
struct image *collector_add_image(struct collector *collector, struct process *description);

/* Places a marker from outside. SOURCE_START begins the counting, and SOURCE_END ends it. */
void collector_mark(struct collector *collector, struct image *image, enum marker_source source);

/* Saying the same code again raises its count. */
void collector_warn(struct collector *collector, struct image *image, const char *code, bool incomplete,
		    const char *format, ...) G_GNUC_PRINTF(5, 6);

/* Hands the recorder the rest of an image that has ended, and frees its slot. */
void collector_remove_image(struct collector *collector, struct image *image);
