/* Holds a command's threads with ptrace while probes are armed. Its parent sees nothing of it. */
#pragma once

#include "base/error.h"

enum hold_kind {
	HOLD_EXEC,    /* held before the new program's first instruction */
	HOLD_SIGNAL,  /* held before a signal is delivered */
	HOLD_STOPPED, /* by job control; not held */
	HOLD_EXITED,
};

struct hold {
	enum hold_kind kind;
	int thread;
	int signal;
	int wait_status;
};

/* All of these must be called from one thread. */
bool hold_seize(int pid, GError **error);

/* The next event that needs a decision, without waiting. SIGCHLD announces one. */
bool hold_next(int pid, struct hold *hold);

/* Lets a held thread go on, with its signal or, given 0, without. */
void hold_release(int thread, int signal);
