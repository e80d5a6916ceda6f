/* Probe packs: the pools and the types of handle that files declare, and each function's roles. See docs/packs.md. */
#pragma once

#include <stdint.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "shared.h"

/* A pool, or a type of handle. Several packs may add to one. Its strings are interned. */
struct section {
	const char *name;
	bool is_pool;
	uint16_t id;
	uint16_t group; /* calls inside another of the same group are the library's own: a pool, or a pack's handles */
	bool is_counted;
	uint32_t internal, unchecked; /* circles */
	const char *ender, *closer;   /* the first function in each role, or NULL */
	uint32_t kinds;		      /* a bit for each role that it has */
};

/* One function in one role. Its strings are interned. */
struct row {
	const char *function;
	const struct section *section;
	struct role role;
	const char *label;  /* begins the names of instances */
	const char *getter; /* that an op's text goes through */
	const char *held;   /* the type of the handle that is given to a maker */
	bool by_current;    /* the instance is the one that the thread has selected */
	bool is_optional, is_built_in;
	uint32_t files; /* the circle to look in, or 0 for all files */
	const char *place;
	bool is_found; /* the planner's */
};

struct packs {
	GPtrArray *sections;
	GArray *rows;
	GPtrArray *circles; /* each a GStrv of globs */
};

/* With nothing in them. */
struct packs *packs_create(void);

/* The built-in packs, and those in the files, which may be NULL. */
struct packs *packs_load(char *const *paths, GError **error);
void packs_destroy(struct packs *packs);
DESTROYED_BY(packs, packs_destroy)

/* Or NULL. Letter case does not count. */
struct section *packs_section(const struct packs *packs, const char *name, bool is_pool);

/* Those that a file belongs to, by its name or its path. */
uint32_t packs_circles(const struct packs *packs, const char *path);

static inline struct row *packs_row(const struct packs *packs, guint index)
{
	return &g_array_index(packs->rows, struct row, index);
}
