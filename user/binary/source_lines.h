/* Files, lines and inlined functions, from DWARF. */
#pragma once

#include <elfutils/libdw.h>
#include <glib.h>

struct source_lines;

/* `dwarf` may be NULL, and must outlive the result. */
struct source_lines *source_lines_create(Dwarf *dwarf);
void source_lines_destroy(struct source_lines *lines);

/* At least one frame, innermost first. */
GArray *source_lines_frames_at(struct source_lines *lines, uint64_t address);
