/*
 * `run --sudo`. The caller's heapdelta, the front, stays the command's parent, so the command keeps everything of
 * the caller's. A second heapdelta, started through sudo, takes the command's gate and the front's standard
 * error, and leaves sudo's process tree: sudo would otherwise keep the terminal to itself.
 */
#pragma once

#include "target/command.h"

/* The front. Returns the status to exit with. `argv` begins at the subcommand. */
int raise_tracer(char **argv, struct command *command);

/* The raised tracer, given what the front put in its --raised option. Returns once sudo is gone. */
bool raise_take_over(const char *handover, struct command *command, int *front, GError **error);

/* Once the front's descriptor is readable: the command's wait status, or 0 if the front has died. */
int raise_command_status(int front);

/* Hands the front its exit status. */
void raise_finish(int front, int status);
