/* Threads, which are recorded as a type of handle. */
#pragma once

#include "shared.h"
#include "trace/interval.h"

/* Those that are running, by id. */
GHashTable *threads_new(void);

/* For a thread's start or end. */
void threads_apply(GHashTable *threads, const struct cut_event *event, struct interval *interval);
