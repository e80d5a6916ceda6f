/* The functions that heapdelta probes, in whichever library defines them. */
#pragma once

#include <stdbool.h>

#include "shared.h"

struct pack_function {
	const char *name;
	enum action action;
	struct signature signature;
	const char *handle; /* its type, for the actions on handles */
};

/* Ends with a row that has no name. */
extern const struct pack_function pack_functions[];

/* The function that ends a handle of this type. */
const char *pack_ender(const char *handle);

/* Whether a return probe is safe on a call to it, because no exception ever leaves it. */
bool pack_cannot_throw(const char *name);

/* A library that exports one of these is an allocator with ways in that the packs do not cover. */
extern const char *const pack_foreign_allocator_signs[];
