/* What heapdelta's own Python package allocates in a target, which never counts. */
#pragma once

#include "store/capture.h"

/* Sets `is_instruments` in the changes. */
void instruments_find(struct capture *capture);
