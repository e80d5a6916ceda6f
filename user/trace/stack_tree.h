/* Every stack that the BPF programs have sent, by its hash. Only those that a record needs reach the capture. */
#pragma once

#include <stdint.h>

#include "model/process.h"
#include "shared.h"

struct stack_row {
	int64_t id, caller;
	uint64_t frame;
};

struct stack_tree;

struct stack_tree *stack_tree_create(void);
void stack_tree_destroy(struct stack_tree *tree);
void stack_tree_add(struct stack_tree *tree, const struct stack_event *event, size_t size);

/* Takes the thread's name off a stack, and returns it interned; or NULL for the main thread. */
const char *stack_tree_take_thread(const struct stack_tree *tree, uint64_t *stack);

/* Takes the innermost frame off a stack. False if none is left. */
bool stack_tree_pop(const struct stack_tree *tree, uint64_t *stack, uint64_t *frame);

/*
 * Turns the records' hashes into the capture's ids; a lost stack is cut. Returns the struct stack_row that the capture
 * still lacks, callers first.
 */
GArray *stack_tree_store(struct stack_tree *tree, struct process *records);
