/* Finds the hooks' functions in an ELF file. */
#pragma once

#include "binary/elf_file.h"
#include "trace/hooks.h"

struct hook_match {
	const struct hook *function;
	const char *name; /* as the file has it */
	GElf_Sym symbol;
};

/* An array of struct hook_match. One function may be there under several names. */
GArray *hook_search(const struct elf_file *file);

/* What people call the allocator that those functions belong to, or NULL if there is none. */
const char *hook_allocator_name(const struct elf_file *file, const GArray *matches);

/* Whether it calls an allocator by one of that allocator's own names, which the filter does not stand in front of. */
bool hook_bypasses_filter(const struct elf_file *file);
