/* Names frames and writes the capture, on a thread of its own: both are too slow to keep the ring waiting. */
#pragma once

#include "store/capture_writer.h"
#include "trace/codes.h"
#include "trace/modules.h"

struct recorder;

struct recorder *recorder_create(struct modules *modules, struct codes *codes);
void recorder_destroy(struct recorder *recorder);

/* Puts the capture in place. Until then records wait, so that a failed start leaves an older capture alone. */
bool recorder_publish(struct recorder *recorder, struct capture_writer *writer, GError **error);

/* Takes over the rows of struct stack_row, and the records that refer to them. */
void recorder_add(struct recorder *recorder, GArray *stacks, struct process *records);

/* Once an image's last records are added: names its generated code. Takes over the map, which may be -1. */
void recorder_add_perf_map(struct recorder *recorder, uint32_t jit, int map);

/* As in struct stack. Any thread may call it. */
GArray *recorder_frames_at(struct recorder *recorder, uint64_t frame);

/* Whether a write has failed, after which nothing more is kept. */
bool recorder_failed(struct recorder *recorder);

/* Waits until all that was added is committed, and returns whether it could be. It must have been published. */
bool recorder_wait(struct recorder *recorder);

/* Waits until all is written, and marks the capture as finished. */
bool recorder_finish(struct recorder *recorder, GError **error);
