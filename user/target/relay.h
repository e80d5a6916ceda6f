/* Makes signals to heapdelta act as signals to its command: each arrives once, and job control works. */
#pragma once

#include <stdbool.h>

struct relay;

/* Blocks signals, so call it before any thread starts. With a pid of 0 it only waits for SIGCHLD. */
struct relay *relay_create(int command_pid);

/* Signals act on heapdelta itself again. */
void relay_destroy(struct relay *relay);

/* Readable when there is a signal to pass on, or a child has changed state. */
int relay_fd(const struct relay *relay);

void relay_pass_on(struct relay *relay);

/* If the whole job was told to stop, stops heapdelta too, so that the shell notices. */
void relay_command_stopped(struct relay *relay);

/* For the command's parent, when nothing holds it: does both of those, and tells whether the command has ended. */
bool relay_reap(struct relay *relay, int *wait_status);
