/* The command of `run`: forked early, with all that heapdelta inherited, and kept from exec until it is traced. */
#pragma once

#include "target/sudo.h"

struct command {
	int pid;
	int gate; /* a byte lets it exec, and closing it first makes it exit. A failed exec's errno comes back. */
	const char *program; /* the file that it will run, by the caller's PATH; interned, and empty if there is none */
	const char *filter;  /* that it preloads; interned, or NULL */
};

/*
 * Call it before anything changes the signals, limits or descriptors. heapdelta then gives up all its descriptors
 * but standard error, so that a pipe ends when the command closes it.
 */
bool command_fork(char **argv, const struct caller *caller, const char *filter, struct command *command,
		  GError **error);

void command_release(const struct command *command);

/* Once it has exited: false, with the status 126 or 127, if it never got to exec. */
bool command_was_run(const struct command *command, const char *name, const struct caller *caller, GError **error);

/* The exit status that a shell would give for this wait status. */
int command_status(int wait_status);
