/* Finds the packs' functions in a file. */
#pragma once

#include "pack/packs.h"
#include "trace/naming.h"

struct pack_match {
	guint row;
	char *name; /* as the file has it */
	struct code_range code;
};

struct pack_search;

struct pack_search *pack_search_create(struct packs *packs);
void pack_search_destroy(struct pack_search *search);

/*
 * An array of struct pack_match, by address and then by row. Marks those rows as found. A built-in pack's function
 * must be exported, or in the executable; a user's may be any that has a symbol. Sets the problem if
 * those cannot be read.
 */
GArray *pack_search_file(const struct pack_search *search, struct naming *naming, struct module *module,
			 char **problem);

/* Fails on a function in a user's pack that no file has had so far. */
bool packs_check_found(const struct packs *packs, GError **error);
