/* Finds the separate debug files of a program or library. Its links are its owner's word, and get no more trust. */
#pragma once

#include "binary/symbols.h"
#include "target/roots.h"

/* Fills in all but the file with the code, which has this path from the owner's viewpoint. */
void debug_files_find(const struct viewpoint *owner, const char *path, int files[SYMBOL_FILES]);
