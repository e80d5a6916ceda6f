/* The ledger of the mmap family: ranges that can be trimmed, split and overlaid. */
#pragma once

#include "shared.h"
#include "trace/interval.h"

struct mappings;

struct mappings *mappings_create(void);
void mappings_destroy(struct mappings *mappings);

/* munmap or mremap is about to run. Its range still counts, but another call may now map that address. */
void mappings_begin(struct mappings *mappings, const struct mapping_details *call);

/*
 * A call has returned. A mapping stays one block until its last byte goes. Returns false if it is not known whether
 * the new range should count.
 */
bool mappings_end(struct mappings *mappings, const struct mapping_details *call, struct interval *interval);

int64_t mappings_live_bytes(const struct mappings *mappings);
