/* Tells on standard error that slow work goes on: in one changing line on a terminal, and elsewhere in plain lines. */
#pragma once

#include "base/cleanup.h"

struct progress;

/* Work that ends soon prints nothing. The text must outlive it. */
struct progress *progress_begin(const char *doing);
void progress_end(struct progress *progress);
DESTROYED_BY(progress, progress_end)
