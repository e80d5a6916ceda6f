/*
 * Has symbols and DWARF read by another process, which can touch nothing but the files that it is handed. A file that
 * crashes it, or keeps it busy too long, loses its names and nothing else. For one thread at a time.
 */
#pragma once

#include "binary/symbols.h"

struct namer;

/* The process starts when it is first needed, and again after a failure. */
struct namer *namer_create(void);
void namer_destroy(struct namer *namer);

/* A key is the caller's, and stands for a file until it is loaded again, or the process fails. */
bool namer_has(const struct namer *namer, const void *key);
void namer_load(struct namer *namer, const void *key, const int files[SYMBOL_FILES]);

/* An entry of one of the functions that were asked for. */
struct found_function {
	guint index;
	char *symbol;
	struct code_range code;
};

/* As symbols_frames_at(), and an array of struct found_function. Both are NULL after a failure. */
GArray *namer_frames_at(struct namer *namer, const void *key, uint64_t address);
GArray *namer_find(struct namer *namer, const void *key, const GPtrArray *functions);

bool namer_sees_lines(struct namer *namer, const void *key);
