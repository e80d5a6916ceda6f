/* The functions that heapdelta probes, in whichever library defines them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "shared.h"

/* Where a function of that name is taken for the one that the row means. */
enum pack_place {
	PLACE_EXPORTED,	      /* in any file that exports it, or in a static program */
	PLACE_WITH_ALLOCATOR, /* only beside a malloc: elsewhere it merely calls one */
	PLACE_FILTER,	      /* in the tracer's own filter, where no other row applies */
	PLACE_ANY,	      /* also as a local symbol, since the name is one allocator's own */
};

struct pack_function {
	const char *name;
	enum action action;
	struct signature signature;
	uint8_t place;	    /* a pack_place */
	const char *handle; /* its type, for the actions on handles */
};

/* Ends with a row that has no name. */
extern const struct pack_function pack_functions[];

/* The function that ends a handle of this type. */
const char *pack_ender(const char *handle);

/* Whether a return probe is safe on a call to it, because no exception ever leaves it. */
bool pack_cannot_throw(const char *name);

/* Whether it returns its first argument, and does nothing that a probe would see. */
bool pack_only_copies(const char *name);

/* Whether a file of this name is an allocator and nothing else, so that all it maps is its own. */
bool pack_is_allocator_library(const char *path);

/* jemalloc may put a prefix before all its names. This one, which no other library has, gives it away. */
#define PACK_PREFIX_SIGN "mallocx"
