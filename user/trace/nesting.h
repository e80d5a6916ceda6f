/*
 * Tells from its stack whether a library made a call for itself, inside another of a pack's functions. That needs no
 * probe on the outer one, and no exception can mislead it. Any thread may call these.
 */
#pragma once

#include "binary/elf_file.h"
#include "pack/packs.h"
#include "trace/stack_tree.h"

struct nesting;

struct nesting *nesting_create(void);
void nesting_destroy(struct nesting *nesting);

/* This code, in the module of that id, is the row's function or a part of it. */
void nesting_add(struct nesting *nesting, uint32_t module, struct code_range code, const struct row *row);

enum nesting_flag {
	NESTED = 1,
	UNDER_OP = 2, /* an op's function is among the callers */
};

/* For a call in this section. A handle is the user's again once the library has called back into another file. */
unsigned nesting_judge(struct nesting *nesting, const struct stack_tree *tree, uint64_t stack,
		       const struct section *section);
