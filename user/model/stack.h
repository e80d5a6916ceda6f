/* Frames, and stacks as a tree that shares callers. */
#pragma once

#include <stdint.h>

#include "base/cleanup.h"

/* The last is for CPython's own C code. */
enum frame_kind { FRAME_KIND_NATIVE, FRAME_KIND_PYTHON, FRAME_KIND_INTERPRETER, FRAME_KINDS };

extern const char *const frame_kind_names[FRAME_KINDS];

/* What is unknown is NULL, or 0 for the line. */
struct frame {
	char *function;
	char *file;
	char *module;
	uint64_t offset; /* an address in the ELF file, inside the call; without a module, in the process */
	int line;
	enum frame_kind kind;
	bool inlined;
	bool cut; /* no frame, but the mark that the callers from here on are missing */
};

static inline bool frame_has_offset(const struct frame *frame)
{
	return !frame->cut && frame->kind != FRAME_KIND_PYTHON;
}

/* An empty array of frames, which owns their strings. */
GArray *frames_new(void);

struct stack {
	const struct stack *caller;
	GArray *frames; /* of one call instruction: the inlined ones, then the function that holds them */
};

/* The frames of a whole stack, innermost first. */
GPtrArray *stack_frames(const struct stack *stack);

/* "function (file)", with the file's or the module's plain name: what stays the same in another build and folder. */
char *frame_identity(const struct frame *frame);
