/* One machine instruction, reduced to what matters for placing probes. Each processor has its own decoder. */
#pragma once

#include "binary/elf_file.h"

enum instruction_kind {
	INSTRUCTION_PLAIN,   /* goes on to the next */
	INSTRUCTION_LANDING, /* marks the target of an indirect branch, and does nothing else */
	INSTRUCTION_PUSH,
	INSTRUCTION_CALL, /* or anything else after which the registers are unknown */
	INSTRUCTION_RETURN,
	INSTRUCTION_JUMP,	   /* to `target` */
	INSTRUCTION_BRANCH,	   /* to `target`, or on */
	INSTRUCTION_JUMP_VIA_SLOT, /* to the address stored at `target` */
	INSTRUCTION_JUMP_INDIRECT, /* a switch, or a tail call through a pointer */
	INSTRUCTION_SWITCH,	   /* known to stay in the function */
};

struct instruction {
	enum instruction_kind kind;
	unsigned length;
	uint64_t target;
	unsigned stack_growth;
	bool probeable; /* the kernel takes a probe here, and runs the instruction faithfully */
	bool emulated;	/* without the second trap of a single step */
	bool clobbers;	/* an argument, a register that unwinding needs, or the stack pointer by an unknown amount */
};

bool instruction_at(const struct elf_file *file, uint64_t address, struct instruction *instruction);
