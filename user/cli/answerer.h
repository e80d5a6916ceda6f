/* Answers the questions of traced processes while tracing goes on. It has a thread, so that no target waits for it. */
#pragma once

#include "trace/mark_server.h"

struct answerer;

/* `is_lasting`: the tracing covers the whole command, so a process may count on it. */
struct answerer *answerer_create(struct tracer *tracer, const char *capture, struct capture_files files,
				 struct method method, bool is_lasting);

/* Waits for the answers that are due. */
void answerer_destroy(struct answerer *answerer);

void answerer_take(struct answerer *answerer, const struct asker *asker, const char *text);
