/* Places the markers that `heapdelta mark` asks for, and decides who may ask. It never waits for a client. */
#pragma once

#include "trace/tracees.h"

struct mark_server;

/* `owner` is the user for whom the tracer works. */
struct mark_server *mark_server_create(struct tracees *tracees, uid_t owner, GError **error);
void mark_server_destroy(struct mark_server *server);

/* Readable when there is something to serve. */
int mark_server_fd(const struct mark_server *server);
void mark_server_serve(struct mark_server *server);
