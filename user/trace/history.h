/* Turns one image's cuts and changes, which the kernel knows by epoch, into intervals between markers. */
#pragma once

#include "model/process.h"
#include "pack/packs.h"
#include "trace/interval.h"

struct history;

/* Times count from `origin_ns`. `timeline_bytes` may be 0. */
struct history *history_create(const struct packs *packs, int64_t origin_ns, int64_t timeline_bytes);
void history_destroy(struct history *history);

/* Whether its end marker has come. */
bool history_has_ended(const struct history *history);

/* The one since the last marker, as far as it has been harvested; NULL before the start and after the end. */
const struct interval *history_open_interval(const struct history *history);
const char *history_last_label(const struct history *history);

/* That pool's functions are probed in the image. */
void history_arm_pool(struct history *history, GQuark family);

/* Cuts may come in any order, but none may be missing. A marker has a label and an interned source. A pack's event may
 * have a label. */
void history_add_cut(struct history *history, const struct cut_event *event, const char *label, const char *source);

/*
 * A harvest is these three, in order. Changes in the epochs that are over at its beginning are sure to be in it,
 * so their intervals come out whole at its end. Each change's epoch must have had its cut.
 */
void history_begin_harvest(struct history *history);
void history_add_change(struct history *history, const struct change_key *key, const struct change_value *value);
struct process *history_end_harvest(struct history *history);

/* The records that the next harvest will hand over. */
struct process *history_records(struct history *history);
