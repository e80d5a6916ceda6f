/*
 * Kinds of memory. A family is its name in lower case, as a quark: heap, mmap, a pool such as "tensor", or one
 * instance of a pool, such as "tensor:cpu".
 */
#pragma once

#include "base/error.h"

#define MAX_CHOSEN_FAMILIES 16
#define INSTANCE_MARK ':'

GQuark heap_quark(void);
GQuark mmap_quark(void);
#define FAMILY_HEAP heap_quark()
#define FAMILY_MMAP mmap_quark()

#define family_name(family) g_quark_to_string(family)

static inline bool family_is_pool(GQuark family)
{
	return family != FAMILY_HEAP && family != FAMILY_MMAP;
}

/* The pool that an instance belongs to; of another family, itself. */
GQuark family_whole(GQuark family);

/* The name after the pool's, or NULL. */
const char *family_instance(GQuark family);

/* A choice of them. */
struct families {
	guint count;
	GQuark names[MAX_CHOSEN_FAMILIES];
	bool is_default;
};

/* From "heap,mmap", which is also the default for an empty text. Whether they exist is for a capture to say. */
bool families_parse(const char *text, struct families *families, GError **error);

bool families_have(const struct families *families, GQuark family);
bool families_have_pool(const struct families *families);
bool families_have_only_pools(const struct families *families);

/* Peaks do not add up. One is recorded for each family, and one for heap with mmap. */
static inline bool families_have_peak(const struct families *families)
{
	return families->count == 1 || !families_have_pool(families);
}
