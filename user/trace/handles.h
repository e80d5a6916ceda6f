/* The ledger of one image's handles: pairs the making of each with its end, and finds misuse. */
#pragma once

#include "pack/packs.h"
#include "trace/interval.h"

struct handles;

struct handles *handles_create(const struct packs *packs);
void handles_destroy(struct handles *handles);

/* A call on a handle that was never seen is no misuse, since that may be older than the tracing. */
void handles_apply(struct handles *handles, const struct cut_event *event, struct interval *interval);
