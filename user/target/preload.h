/* The file of the sampling filter, and the command's environment that loads it. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/*
 * Writes the filter for this rate, unless it is there, and returns its path. The file stays, since a descendant
 * that outlives heapdelta would otherwise hear its loader complain. Anyone may read it.
 */
char *preload_install(int64_t rate, GError **error);

/* Puts it in front of whatever LD_PRELOAD has. */
void preload_set_environment(const char *path);
