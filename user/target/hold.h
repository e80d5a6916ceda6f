/* Holds a command and its descendants with ptrace while probes are armed. Their parents see nothing of it. */
#pragma once

#include "base/error.h"

enum hold_kind {
	HOLD_BIRTH,   /* held before a new process's, or a new program's, first instruction */
	HOLD_SIGNAL,  /* held before a signal is delivered */
	HOLD_LEAVING, /* held before a thread exits and leaves the others running */
	HOLD_STOPPED, /* by job control; not held */
	HOLD_EXITED,
};

struct hold {
	enum hold_kind kind;
	int thread;
	int signal;
	int wait_status;
};

/* All of these must be called from one thread. When that ends, the kernel lets go of every process. */
bool hold_seize(int pid, GError **error);

/* The next event that needs a decision, without waiting. SIGCHLD announces one. */
bool hold_next(struct hold *hold);

/* Lets a held thread go on, with its signal or, given 0, without. */
void hold_release(int thread, int signal);
