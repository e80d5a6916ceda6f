/* Chooses where inside a function a uprobe on its entry is cheapest. */
#pragma once

#include "binary/code_flow.h"

struct probe_site {
	uint64_t address;
	unsigned stack_growth; /* bytes pushed between the entry and the site */
};

/*
 * Takes the first emulated instruction that every call reaches once, with its arguments intact, and otherwise
 * the first that can be probed at all. A return probe needs `at_entry_depth`, since the kernel takes the top of
 * the stack for the return address.
 */
bool probe_site_choose(const struct elf_file *file, const struct code_flow *flow, bool at_entry_depth,
		       struct probe_site *site);

/* Whether a note's address really holds the nop of heapdelta_mark(). The linker may have dropped its function. */
bool probe_site_is_mark(const struct elf_file *file, uint64_t address);
