/* Names the code of one ELF file, from its own tables or a separate debug file's. */
#pragma once

#include "binary/elf_file.h"

struct symbols;

/* The path only serves to find a debug file. Takes a descriptor of its own. A bad file has no symbols. */
struct symbols *symbols_open(int fd, const char *path);
void symbols_close(struct symbols *symbols);
DESTROYED_BY(symbols, symbols_close)

/* Visits the functions, local ones included. */
void symbols_visit(struct symbols *symbols, symbol_visitor *visit, void *data);

bool symbols_have_lines(struct symbols *symbols);

/* The frames at an address, as in struct stack: at least one, and without their module and offset. */
GArray *symbols_frames_at(struct symbols *symbols, uint64_t address);
