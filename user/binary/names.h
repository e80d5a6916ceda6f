/* From the linker's names for functions to the programmer's. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Demangles C++ and Rust, and drops a symbol's version and the suffix of a clone or a cold part. */
char *function_name(const char *symbol);

/* For a small table in which every symbol of a file is looked up: most are long, and differ from its keys at once. */
guint symbol_hash(const void *symbol);

/* Whether the symbol is an entry of the function that a user named: as linked, or demangled, as in ns::step. */
bool symbol_enters(const char *symbol, const char *function);
