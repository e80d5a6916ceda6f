#include "analysis/interpreter.h"

#include <string.h>

/* A stack without the interpreter's frames. */
struct visible {
	struct stack stack; /* first, so that a caller is one of these too */
	uint64_t id;
	bool has_python;
};

struct hider {
	struct capture *capture;
	GHashTable *by_stack;  /* from the capture's stacks to visible ones, or to NULL where nothing is left */
	GHashTable *visible;   /* a set */
	GHashTable *locations; /* the first for each Python line */
};

static const struct frame *first_frame(const GArray *location)
{
	return &g_array_index(location, struct frame, 0);
}

static guint line_hash(const void *location)
{
	const struct frame *frame = first_frame(location);

	return g_str_hash(frame->function ?: "") + frame->line;
}

static gboolean line_equal(const void *a, const void *b)
{
	const struct frame *x = first_frame(a), *y = first_frame(b);

	return x->line == y->line && !g_strcmp0(x->function, y->function) && !g_strcmp0(x->file, y->file);
}

static guint stack_hash(const void *key)
{
	const struct stack *stack = key;

	return g_direct_hash(stack->caller) * 31 + g_direct_hash(stack->frames);
}

static gboolean stack_equal(const void *a, const void *b)
{
	return !memcmp(a, b, sizeof(struct stack));
}

static void *first_equal(GHashTable *set, void *item)
{
	void *first = g_hash_table_lookup(set, item);

	if (!first)
		g_hash_table_add(set, item);
	return first ?: item;
}

/* Its caller must have been seen. */
static struct visible *make_visible(struct hider *hider, const struct stack *stack)
{
	struct visible *caller = g_hash_table_lookup(hider->by_stack, stack->caller);
	/* The function that holds the inlined ones. */
	enum frame_kind kind = g_array_index(stack->frames, struct frame, stack->frames->len - 1).kind;

	if (kind == FRAME_KIND_INTERPRETER)
		return caller;

	struct visible wanted = {
		.stack = { caller ? &caller->stack : NULL,
			   kind == FRAME_KIND_PYTHON ? first_equal(hider->locations, stack->frames) : stack->frames },
		.has_python = kind == FRAME_KIND_PYTHON || (caller && caller->has_python),
	};
	struct visible *visible = g_hash_table_lookup(hider->visible, &wanted);

	if (!visible) {
		visible = g_memdup2(&wanted, sizeof(wanted));
		g_hash_table_add(hider->visible, visible);
		g_ptr_array_add(hider->capture->stacks, visible);
		visible->id = hider->capture->stacks->len;
	}
	return visible;
}

static void replace_stack(uint64_t *id, void *data)
{
	const struct hider *hider = data;
	const struct visible *visible = g_hash_table_lookup(hider->by_stack, capture_stack(hider->capture, *id));

	if (visible && visible->has_python)
		*id = visible->id;
}

static gboolean is_python(const void *location, const void *unused)
{
	return first_frame(location)->kind == FRAME_KIND_PYTHON;
}

void interpreter_hide_frames(struct capture *capture)
{
	g_autoptr(GHashTable) by_stack = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) visible = g_hash_table_new(stack_hash, stack_equal);
	g_autoptr(GHashTable) locations = g_hash_table_new(line_hash, line_equal);
	struct hider hider = { capture, by_stack, visible, locations };

	if (!g_ptr_array_find_with_equal_func(capture->locations, NULL, is_python, NULL))
		return;
	for (guint i = 0, recorded = capture->stacks->len; i < recorded; i++)
		g_hash_table_insert(by_stack, capture->stacks->pdata[i],
				    make_visible(&hider, capture->stacks->pdata[i]));
	for (guint i = 0; i < capture->processes->len; i++) {
		struct process *process = g_ptr_array_index(capture->processes, i);

		array_for_each(struct change, change, process->changes)
			replace_stack(&change->stack, &hider);
		array_for_each(struct handle_change, change, process->handle_changes)
			if (!change->is_passing)
				replace_stack(&change->stack, &hider);
		process_visit_other_stacks(process, replace_stack, &hider);
	}
}
