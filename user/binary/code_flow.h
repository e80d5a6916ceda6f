/* The ways out of a function, followed through its cold parts and its tail calls within the file. */
#pragma once

#include "binary/elf_file.h"

struct function_exit {
	uint64_t address;
	bool returns;	    /* otherwise a jump that leaves, or may leave, for code that was not followed */
	bool always_leaves; /* so the return address is on top of the stack */
	const char *import; /* where the jump goes, if that is known */
};

struct code_flow {
	uint64_t entry;
	bool whole; /* every part decoded cleanly; otherwise the rest is not to be trusted */
	GArray *exits;
	uint64_t first_target; /* the lowest address past the entry to which anything jumps */
	bool jumps_indirectly;
	bool passes_on; /* it may end by jumping to another function */
};

/* `name`, which may be NULL, finds a cold part that only a switch leads to. */
struct code_flow *code_flow_create(const struct elf_file *file, struct code_range function, const char *name);
void code_flow_destroy(struct code_flow *flow);
DESTROYED_BY(code_flow, code_flow_destroy)

/* The function, and the cold parts that it jumps into the middle of, as struct code_range. They need no symbols. */
GArray *code_flow_parts(const struct elf_file *file, struct code_range function);

/* Where a function that only passes the call on jumps to, or else the function itself. */
uint64_t code_flow_skip_wrapper(const struct elf_file *file, uint64_t function);
