/* --live: a view like top's while tracing goes on, or plain lines where there is no terminal. It has a thread. */
#pragma once

#include "trace/tracer.h"

struct live;

struct live *live_start(struct tracer *tracer, char *const *own);

/* Returns once the terminal is as it was. */
void live_stop(struct live *live);

enum wish { WISH_MARKER = 1, WISH_STOP = 2 };

/* What the keys have asked for since the last call. */
unsigned live_take_wishes(struct live *live);
