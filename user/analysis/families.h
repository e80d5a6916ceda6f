/* Which families a capture has. */
#pragma once

#include "store/capture.h"

/* Quarks, by name: the pools that were probed in the process, each followed by its instances. */
GArray *pools_of(const struct process *process);

/* How many calls of the family's pool went uncounted. */
int64_t pool_lost(const struct process *process, GQuark family);

/* Fails on one that no process has. Where a chosen pool lacks calls, makes the capture incomplete. */
bool families_settle(struct capture *capture, const struct families *chosen, GError **error);
