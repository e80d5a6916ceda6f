/* Sums what happens between two markers. What is born and dies there cancels, and takes no room. */
#pragma once

#include "model/process.h"

#define MAX_STEPS 1000000

/* What the intervals of one image share. */
struct timeline {
	int64_t least_bytes; /* of a step; 0 for none */
	int64_t origin_ns;
	int64_t steps; /* those past MAX_STEPS are only counted */
};

struct interval {
	uint32_t number;
	int64_t peaks[PEAK_KINDS];
	uint64_t peak_stack;
	GHashTable *changes;	    /* a set of struct change; stacks are still hashes */
	GHashTable *handle_changes; /* likewise */
	GHashTable *pool_peaks;	    /* by family */
	struct timeline *timeline;
	GArray *steps;
	struct marker closing; /* once the next interval has begun */
};

struct interval *interval_create(uint32_t number, struct timeline *timeline);
void interval_destroy(struct interval *interval);

/* These fill in the change's interval. */
void interval_add(struct interval *interval, struct change change);
void interval_add_handles(struct interval *interval, const struct handle_change *origin, struct handle_counts counts);

/* Drops one that is too small. Its time is on the kernel's clock. */
void interval_add_step(struct interval *interval, struct step step);

/* These many bytes were live at one moment, just after that stack had allocated. It may be 0. */
void interval_note_live(struct interval *interval, int64_t heap, int64_t mapped, uint64_t stack);
void interval_note_pool(struct interval *interval, GQuark family, int64_t live, uint64_t stack);

/* Hands over the changes and the closing marker. */
void interval_move_to(struct interval *interval, struct process *records);
