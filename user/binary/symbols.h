/*
 * Names the code of one ELF file, from its own tables or a separate debug file's. A hostile file can crash or hang
 * libdw and the demanglers, so only the namer's process calls these.
 */
#pragma once

#include "binary/elf_file.h"

/* Descriptors, or -1: the file with the code, its debug file, and the one that several of those share. */
enum symbol_file { SYMBOL_FILE_CODE, SYMBOL_FILE_DEBUG, SYMBOL_FILE_SHARED, SYMBOL_FILES };

struct symbols;

/* Takes over the descriptors. A bad file has no symbols. */
struct symbols *symbols_open(const int files[SYMBOL_FILES]);
void symbols_close(struct symbols *symbols);
DESTROYED_BY(symbols, symbols_close)

/* Visits the functions, local ones included. */
void symbols_visit(struct symbols *symbols, symbol_visitor *visit, void *data);

bool symbols_have_lines(struct symbols *symbols);

/* The frames at an address, as in struct stack: at least one, and without their module and offset. */
GArray *symbols_frames_at(struct symbols *symbols, uint64_t address);
