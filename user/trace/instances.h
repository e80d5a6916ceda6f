/* Which instance of a pool a call means, and what it is called. */
#pragma once

#include "pack/packs.h"

#define MAX_INSTANCE_NAMES 256 /* of a pool; later ones share one */

struct instances;

/* For one pool in one image. */
struct instances *instances_create(const struct section *pool);
void instances_destroy(struct instances *instances);

/* For the roles name, select, push and pop. `text` may be NULL. */
void instances_apply(struct instances *instances, const struct row *row, const struct pack_details *call,
		     const char *text);

/* Its address or number, or 0. */
uint64_t instances_meant(struct instances *instances, const struct row *row, const struct pack_details *call);

/* Its family, such as "tensor:cpu"; 0 where the row has neither instances nor a label. */
GQuark instances_family(struct instances *instances, const struct row *row, const struct pack_details *call);
