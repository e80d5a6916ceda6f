/* Finds the processes that keep growing, from their resident sizes alone. */
#pragma once

#include <stdint.h>

#include "target/selector.h"

/* A process keeps growing once it has set this many new highs, each by a share of the growth that was asked for. */
#define GROWTH_STEPS 5

struct growers;

/* The selector must outlive it. */
struct growers *growers_create(const struct selector *selector, int64_t growth_bytes, int64_t back_off_ns);
void growers_destroy(struct growers *growers);
DESTROYED_BY(growers, growers_destroy)

/* Reads each process's size once. Returns how many it read. */
guint growers_scan(struct growers *growers);

/*
 * The wanted process that has grown most, or 0 if none keeps growing. Its count starts afresh, and it is passed over
 * for the back-off, which doubles each time.
 */
int growers_take(struct growers *growers, int64_t *grown_bytes);
