/* Messages with descriptors, over a stream socket. Neither end need trust the other. */
#pragma once

#include "base/cleanup.h"

#define CHANNEL_FILES 3

/* Takes over a floating message. Files that are -1 arrive as that, and `files` may be NULL. */
bool channel_send(int channel, GVariant *message, const int files[CHANNEL_FILES]);

/* NULL once the other end has gone. Without `files`, none is accepted. */
GVariant *channel_receive(int channel, const char *type, int files[CHANNEL_FILES]);
