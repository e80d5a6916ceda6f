/* Reads one pack's lines. */
#pragma once

#include "base/lines.h"
#include "pack/packs.h"

/* A mistake is named by its file and line. */
bool pack_file_add(struct packs *packs, const char *path, const GArray *lines, GError **error);
