/*
 * Takes in the requests of mark_channel.h on a thread of its own. Any user may connect, and send a descriptor whose
 * closing takes for ever. That then holds up other requests, and no tracing.
 */
#pragma once

#include "target/mark_channel.h"

struct mark_reception;

struct mark_reception *mark_reception_open(GError **error);

/* The thread frees it, and is not waited for. */
void mark_reception_close(struct mark_reception *reception);

/* Readable while a request is waiting. */
int mark_reception_fd(const struct mark_reception *reception);

/* The next one, or NULL. */
struct mark_request *mark_reception_take(struct mark_reception *reception);
