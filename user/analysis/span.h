/* Delta, kept and peak between two markers of a window, in all, by site and by group. */
#pragma once

#include "analysis/origins.h"
#include "analysis/window.h"

#define STACK_BITS 32 /* the low half of a site's id, which is all that GLib hashes */

struct figures {
	int64_t delta_bytes, delta_blocks, kept_bytes, kept_blocks;
	int64_t delta_sampled, kept_sampled; /* the estimated bytes, of either sign, that each rests on */
};

struct span_site {
	struct figures figures;
	uint64_t id; /* tells sites apart, across spans too */
	GQuark family;
	bool arenas;
	const struct stack *stack;
};

void figures_add(struct figures *sum, const struct figures *more);

struct group {
	struct figures figures;
	const struct frame *frame;
	GPtrArray *sites;
};

/* Sites and groups come by falling kept, then falling delta. None has only zeros. */
struct span {
	guint from, to;
	struct figures figures;
	struct figures runner; /* of a test: what pytest itself allocated, which is in nothing else but the peak */
	int64_t peak_bytes;    /* if the window has peaks */
	GPtrArray *sites, *groups;
};

struct span *span_measure(const struct window *window, guint from, guint to);
struct span *span_measure_test(const struct window *window, const struct test *test);
void span_destroy(struct span *span);
DESTROYED_BY(span, span_destroy)

/* origins_typical(), by the sites' kept bytes or else their delta. Which call met a new arena is chance. */
const struct stack *group_typical_stack(const struct window *window, const struct group *group, bool by_kept);

/* The half-width of the 95 % interval of a span's figure, which may also lack blocks that were never sampled. */
int64_t span_error(const struct window *window, int64_t sampled_bytes);

/* The lower end of that interval, for bytes that were kept. Those are no fewer than their exact part. */
int64_t least_kept(const struct window *window, int64_t bytes, int64_t sampled_bytes);

/* span_error() for a site or a group. It is 0 where all that was seen of it is exact. */
int64_t part_error(const struct window *window, const struct figures *figures, int64_t sampled_bytes);

static inline uint64_t site_id(const struct change *change)
{
	return (uint64_t)change->family << STACK_BITS | change->stack;
}

static inline bool change_is_runners(const struct window *window, const struct change *change)
{
	return origin_of(window->origins, capture_stack(window->capture, change->stack))->is_runners;
}

static inline const struct stack *site_stack(const struct window *window, uint64_t id)
{
	return capture_stack(window->capture, id & ((1ull << STACK_BITS) - 1));
}
