/* The functions of the heap, of mappings and of a process's life, in whichever library defines them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "shared.h"

/* Where a function of that name is taken for the one that the row means. */
enum hook_place {
	PLACE_EXPORTED,	      /* in any file that exports it, or in a static program */
	PLACE_WITH_ALLOCATOR, /* only beside a malloc: elsewhere it merely calls one */
	PLACE_FILTER,	      /* in the tracer's own filter, where no other row applies */
	PLACE_ANY,	      /* also as a local symbol, since the name is one allocator's own */
};

struct hook {
	const char *name;
	enum action action;
	struct signature signature;
	uint8_t place; /* a hook_place */
};

/* Ends with a row that has no name. */
extern const struct hook hooks[];

/* Whether a return probe is safe on a call to it, because no exception ever leaves it. */
bool hook_cannot_throw(const char *name);

/* Whether it returns its first argument, and does nothing that a probe would see. */
bool hook_only_copies(const char *name);

/* Whether a file of this name is an allocator and nothing else, so that all it maps is its own. */
bool hook_is_allocator_library(const char *path);

/* jemalloc may put a prefix before all its names. This one, which no other library has, gives it away. */
#define HOOK_PREFIX_SIGN "mallocx"
