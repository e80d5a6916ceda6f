/* Attaches BPF programs to instructions of a file, for one process or for all. */
#pragma once

#include <stdint.h>

#include "base/cleanup.h"
#include "base/error.h"

#define ATTACH_UPROBE_MULTI 48 /* newer than Debian 12's headers */

/* Whether the kernel has uprobe_multi, with a filter that covers all of a process's threads. */
bool links_have_multi(void);

#define EVERY_PROCESS (-1)

struct link_request {
	int program, file;
	int pid;
	int thread; /* the kernel keeps the breakpoints while it lives. Usually the same as the pid. */
	bool multi, at_return;
	GArray *offsets, *cookies; /* uint64_t */
};

/* Adds descriptors to `links`. Returns 0, or an errno. */
int links_attach(const struct link_request *request, GArray *links);

struct perf_event_attr;

/* perf_event_open(), for one thread or for EVERY_PROCESS. */
int links_open_event(struct perf_event_attr *attr, int thread);

/* Empties `links`. Each waits for an RCU grace period as it closes, so they close side by side. */
void links_close(GArray *links);

void links_wait_until_closed(void);
