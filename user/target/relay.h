/* Makes signals to heapdelta act as signals to its command: each arrives once, and job control works. */
#pragma once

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
