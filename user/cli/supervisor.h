/* Sees the command of `run` through to its end: holds its processes while they are armed, and relays signals. */
#pragma once

#include "cli/tracing.h"
#include "target/command.h"
#include "target/relay.h"

struct run {
	struct tracing *tracing;
	struct command command;
	struct relay *relay;
	int front; /* under --sudo, the channel to the command's parent; otherwise -1 */
	gboolean without_ptrace;

	bool released, execed, ended;
	int wait_status;
	GError *refusal; /* found before the command's own code ran */
};

/* Returns once the command has ended, or at once if it could not be released. Tracing has then stopped. */
void supervise(struct run *run);
