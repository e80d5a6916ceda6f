/* Finds names in the modules' files and their debug files, through a namer. For one thread at a time. */
#pragma once

#include "target/namer.h"
#include "trace/modules.h"

struct naming;

struct naming *naming_create(struct modules *modules);
void naming_destroy(struct naming *naming);
DESTROYED_BY(naming, naming_destroy)

/* As in struct stack. A file that has changed since it ran gives no names, rather than wrong ones. */
GArray *naming_frames_at(struct naming *naming, uint64_t frame);

/* Adds names-lost, if more files have lost their names since the last call. */
void naming_warn(struct naming *naming, GArray *warnings);

/* As namer_find(). */
GArray *naming_find(struct naming *naming, struct module *module, const GPtrArray *functions);

bool naming_sees_lines(struct naming *naming, struct module *module);
