/* Reads the ring of events from the BPF programs. */
#pragma once

#include <stddef.h>

#include "base/cleanup.h"
#include "base/error.h"

struct ring;

typedef void event_visitor(const void *event, size_t size, void *data);

struct ring *ring_open(int map, event_visitor *visit, void *data, GError **error);
void ring_close(struct ring *ring);

/*
 * Visits every event that had its room in the ring when the call began, and waits for one that is still being
 * written. It does not chase a target that keeps adding more.
 */
void ring_drain(struct ring *ring);
