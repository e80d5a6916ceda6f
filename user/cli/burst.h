/* One burst of `watch`. It runs in a child, so that at rest nothing of the tracer stays in memory or in the kernel. */
#pragma once

#include "cli/tracing.h"
#include "report/finding.h"

struct burst {
	int child, process;	 /* its pid, and a pidfd that is readable once it is done; -1 between bursts */
	struct finding *finding; /* shared with it */
	char *capture;
};

/* Whether a burst could load its programs and write in the folder. If not, the reason has been printed. */
bool burst_is_possible(struct tracing *tracing, const char *folder);

/* Traces the process with the options in `tracing`, into a new capture in the folder. */
bool burst_start(struct burst *burst, struct tracing *tracing, const char *folder, int pid, GError **error);

/* Waits for it. Returns whether it has filled in the finding, and then prints the culprit. */
bool burst_finish(struct burst *burst, struct finding *finding);

/* Deletes the oldest captures of bursts, and no other file, until this many are left. */
void burst_prune(const char *folder, guint kept);
