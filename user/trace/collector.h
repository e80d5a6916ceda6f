/* Drains the ring and harvests the kernel's counts, on a thread of its own, and feeds the recorder. */
#pragma once

#include "trace/duties.h"
#include "trace/glimpse.h"
#include "trace/recorder.h"

struct collector;

struct collector *collector_create(struct programs *programs, const struct duties *duties, struct modules *modules,
				   struct codes *codes, struct recorder *recorder, const GArray *marks, GError **error);
void collector_destroy(struct collector *collector);

/* An eventfd that counts when an image that is not held has come, gone or loaded code. */
int collector_notice_fd(const struct collector *collector);

/* Reads all that is in the ring, and returns the births and loads since the last call, each as GBytes. */
GPtrArray *collector_take_news(struct collector *collector);

/* image_create(), for an image whose cuts and changes are then collected. */
struct image *collector_join(struct collector *collector, int pid, const struct image *template);

/* Lets an image that has its start marker into the capture. The records of one that never gets here are dropped. */
void collector_publish(struct collector *collector, struct image *image, const struct process *description);

/* Places a marker from outside. SOURCE_START begins the counting, and SOURCE_END ends it. The label may be NULL. */
void collector_mark(struct collector *collector, struct image *image, struct marker_details details, const char *label);

/* The image has probes on these pools, which are quarks. */
void collector_arm_pools(struct collector *collector, struct image *image, const GArray *pools);

/* The image's id in the capture. */
int64_t collector_process_id(struct collector *collector, const struct image *image);

bool collector_has_end(struct collector *collector, const struct image *image);

/* Saying the same code again raises its count. */
void collector_warn(struct collector *collector, struct image *image, const char *code, bool incomplete,
		    const char *format, ...) G_GNUC_PRINTF(5, 6);

/* A warning of the whole capture. */
void collector_warn_of_all(struct collector *collector, const char *code, bool incomplete, const char *message);

/* The next harvest hands the recorder the rest of this image, and frees it. Takes over the map, which may be -1. */
void collector_retire(struct collector *collector, struct image *image, int perf_map);

/* A struct glimpse for each image that is being counted. */
GPtrArray *collector_glimpse(struct collector *collector);

/* Harvests now. */
void collector_flush(struct collector *collector);
