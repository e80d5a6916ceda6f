/* The ledger of one image's pools. */
#pragma once

#include "pack/packs.h"
#include "trace/interval.h"

struct pools;

struct pools *pools_create(const struct packs *packs);
void pools_destroy(struct pools *pools);

/* Its functions are probed, whether or not they are ever called. */
void pools_arm(struct pools *pools, GQuark family);

/* The label is an op's or an instance's name, or NULL. */
void pools_apply(struct pools *pools, const struct cut_event *event, const char *label, struct interval *interval);

/* Appends a struct pool for each. */
void pools_describe(const struct pools *pools, GArray *descriptions);
