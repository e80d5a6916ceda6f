/* Sums what happens between two markers. What is born and dies there cancels, and takes no room. */
#pragma once

#include "model/process.h"

struct interval {
	uint32_t number;
	int64_t peaks[ALL_FAMILIES + 1];
	uint64_t peak_stack;
	GHashTable *changes;	    /* a set of struct change; stacks are still hashes */
	GHashTable *handle_changes; /* likewise */
	struct marker closing;	    /* once the next interval has begun */
};

struct interval *interval_create(uint32_t number);
void interval_destroy(struct interval *interval);

/* These fill in the change's interval. */
void interval_add(struct interval *interval, struct change change);
void interval_add_handles(struct interval *interval, struct handle_change change);

/* These many bytes were live at one moment, just after that stack had allocated. It may be 0. */
void interval_note_live(struct interval *interval, int64_t heap, int64_t mapped, uint64_t stack);

/* Hands over the changes and the closing marker. */
void interval_move_to(struct interval *interval, struct process *records);
