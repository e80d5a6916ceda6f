/* Places the markers that `heapdelta mark` asks for, passes questions on, and decides who may ask. */
#pragma once

#include "trace/tracees.h"

struct mark_server;

/* A traced process with a question. The client is closed once the handler has returned. */
struct asker {
	int client;
	int64_t process; /* its id in the capture */
	bool is_owner;
};

typedef void question_handler(const struct asker *asker, const char *text, void *data);

/* `owner` is the user for whom the tracer works. */
struct mark_server *mark_server_create(struct tracees *tracees, uid_t owner, question_handler *handle, void *data,
				       GError **error);
void mark_server_destroy(struct mark_server *server);

/* Readable when there is something to serve. */
int mark_server_fd(const struct mark_server *server);
void mark_server_serve(struct mark_server *server);
