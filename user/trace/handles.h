/* Pairs the making of each handle with its end. */
#pragma once

#include "shared.h"
#include "trace/interval.h"

/* The last handle at each address. */
GHashTable *handles_new(void);

void handles_made(GHashTable *handles, const struct cut_event *event, struct interval *interval);

/* Ending one that was never seen is no misuse, since it may be older than the tracing. Ending one twice is. */
void handles_ended(GHashTable *handles, const struct cut_event *event, struct interval *interval);

/* The same for a thread's start or end, in a table of their own. */
void handles_thread_changed(GHashTable *threads, const struct cut_event *event, struct interval *interval);
