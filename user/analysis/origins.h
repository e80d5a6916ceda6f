/* Finds the frame that a stack is grouped by: the innermost of the user's own code, or else its first past the
 * allocator. */
#pragma once

#include "model/process.h"
#include "model/stack.h"

struct origin {
	const struct frame *frame;  /* the same pointer for the same function, file and line */
	guint position;		    /* in this stack */
	const struct frame *callee; /* what the own frame was calling, unless that is the allocator */
};

struct origins;

/* `own` is NULL for the main executable, or globs for files and modules. */
struct origins *origins_create(const struct process *process, char *const *own);
void origins_destroy(struct origins *origins);

const struct origin *origin_of(struct origins *origins, const struct stack *stack);
