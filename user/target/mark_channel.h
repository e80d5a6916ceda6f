/*
 * How `heapdelta mark` reaches the tracers: each listens on an abstract socket, which needs no file and no
 * variable in the command's environment. A request is the label with its NUL, and a pidfd if it names a process.
 * One that has no NUL is a traced process's question about itself, and its answer comes as a file.
 */
#pragma once

#include <sys/socket.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "shared.h"

#define MAX_REQUEST 8192

/* A greater one overrules a lesser, where several tracers answer. */
enum mark_answer { MARK_NOT_MINE, MARK_DENIED, MARK_PLACED };

struct mark_request {
	int client;
	struct ucred sender;
	bool names_process;
	int pid;	  /* as the tracer sees it; 0 or less if it cannot */
	bool is_question; /* and then the label is its text */
	char label[MAX_REQUEST + 1];
};

/* A listening socket that never blocks, or -1. */
int mark_channel_listen(GError **error);

/* Takes over the client, from which nothing more can come. NULL if nothing that makes sense has. */
struct mark_request *mark_channel_receive(int client);
void mark_request_destroy(struct mark_request *request);
DESTROYED_BY(mark_request, mark_request_destroy)

void mark_channel_answer(int client, enum mark_answer answer);
void mark_channel_send_file(int client, int file);

/* Asks every tracer that is running, and waits for their answers. `process` is a pidfd, or -1. */
enum mark_answer mark_channel_ask(const char *label, int process);
