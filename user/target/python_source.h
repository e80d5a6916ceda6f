/* Finds qualified names in Python source, for the versions whose code objects have only the plain ones. */
#pragma once

#include "base/cleanup.h"

/* From the line on which each def and class begins, its decorators included, to a name such as "Cart.fill". */
GHashTable *python_source_names(const char *source);
