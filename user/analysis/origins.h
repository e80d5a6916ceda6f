/* Finds the frame that a stack is grouped by: the innermost of the user's own code, or else its first past the
 * allocator. */
#pragma once

#include "model/process.h"
#include "model/stack.h"

struct origin {
	const struct frame *frame; /* the same pointer for the same function, file and line */
	guint position;		   /* in this stack */
	/*
	 * The call beneath the user's line, unless that is the allocator. Under a native line it is what that
	 * line called, and under a Python line the innermost function that says something. One pointer stands for each
	 * name.
	 */
	const struct frame *call;
	bool is_runners; /* pytest allocated it, and not on behalf of the user's code */
};

struct origins;

/* `own` is NULL for the user's Python and the main executable, or globs for files and modules. */
struct origins *origins_create(const struct process *process, char *const *own, bool of_pools);
void origins_destroy(struct origins *origins);

const struct origin *origin_of(struct origins *origins, const struct stack *stack);

/* Whether it may be the user's, by its file or module alone. */
bool origins_may_own(struct origins *origins, const struct frame *frame);

struct weighed_stack {
	const struct stack *stack;
	int64_t bytes;
};

/* Of a group's stacks, the heaviest under the call that has the most bytes. The first wins a tie. */
const struct stack *origins_typical(struct origins *origins, const GArray *stacks);
