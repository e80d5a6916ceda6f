#include "trace/stack_tree.h"

#define NODES_PER_CHUNK 4096

/* The caller's hash follows from these two. */
struct node {
	uint64_t stack, frame;
	int64_t id;
};

struct stack_tree {
	GHashTable *nodes; /* a set */
	GPtrArray *chunks;
	guint count;
	int64_t last_id;
};

static struct node *find(const struct stack_tree *tree, uint64_t stack)
{
	return g_hash_table_lookup(tree->nodes, &stack);
}

static struct node *add(struct stack_tree *tree, uint64_t stack, uint64_t frame)
{
	struct node *node = find(tree, stack);

	if (node)
		return node;
	if (tree->count % NODES_PER_CHUNK == 0)
		g_ptr_array_add(tree->chunks, g_new0(struct node, NODES_PER_CHUNK));
	node = (struct node *)g_ptr_array_index(tree->chunks, tree->chunks->len - 1) + tree->count++ % NODES_PER_CHUNK;
	node->stack = stack;
	node->frame = frame;
	g_hash_table_add(tree->nodes, node);
	return node;
}

struct stack_tree *stack_tree_create(void)
{
	struct stack_tree *tree = g_new0(struct stack_tree, 1);

	tree->nodes = g_hash_table_new(g_int64_hash, g_int64_equal);
	tree->chunks = g_ptr_array_new_with_free_func(g_free);
	return tree;
}

void stack_tree_destroy(struct stack_tree *tree)
{
	g_hash_table_unref(tree->nodes);
	g_ptr_array_unref(tree->chunks);
	g_free(tree);
}

void stack_tree_add(struct stack_tree *tree, const struct stack_event *event, size_t size)
{
	size_t frames = (size - offsetof(struct stack_event, frames)) / sizeof(*event->frames);
	uint64_t stack = event->stack;

	for (size_t i = 0; i < frames; i++) {
		add(tree, stack, event->frames[i]);
		stack = stack_pop(stack, event->frames[i]);
	}
}

const char *stack_tree_take_thread(const struct stack_tree *tree, uint64_t *stack)
{
	const struct node *high = find(tree, *stack);

	const struct node *low =
		high && high->frame / FRAME_THREAD == 1 ? find(tree, stack_pop(high->stack, high->frame)) : NULL;

	if (!low)
		return NULL;

	uint64_t name[] = { (low->frame ^ FRAME_THREAD) | high->frame << THREAD_NAME_BITS,
			    (high->frame ^ FRAME_THREAD) >> (64 - THREAD_NAME_BITS) };

	*stack = stack_pop(low->stack, low->frame);
	return g_intern_string((const char *)name);
}

bool stack_tree_pop(const struct stack_tree *tree, uint64_t *stack, uint64_t *frame)
{
	const struct node *node = find(tree, *stack);

	if (node) {
		*frame = node->frame;
		*stack = stack_pop(node->stack, node->frame);
	}
	return node;
}

static int64_t id_of(struct stack_tree *tree, uint64_t stack, GArray *rows)
{
	g_autoptr(GPtrArray) missing = g_ptr_array_new();
	struct node *node = find(tree, stack) ?: add(tree, stack_push(0, FRAME_CUT), FRAME_CUT);

	for (; node && !node->id && missing->len <= MAX_FRAMES; node = find(tree, stack_pop(node->stack, node->frame)))
		g_ptr_array_add(missing, node);

	int64_t caller = node ? node->id : 0;

	for (guint i = missing->len; i-- > 0;) {
		node = g_ptr_array_index(missing, i);
		node->id = ++tree->last_id;
		g_array_append_val(rows, ((struct stack_row){ node->id, caller, node->frame }));
		caller = node->id;
	}
	return caller;
}

struct storing {
	struct stack_tree *tree;
	GArray *rows;
};

/* Returns the thread's name. */
static const char *store(const struct storing *storing, uint64_t *stack)
{
	const char *thread = stack_tree_take_thread(storing->tree, stack);

	*stack = id_of(storing->tree, *stack, storing->rows);
	return thread;
}

static void store_without_thread(uint64_t *stack, void *storing)
{
	store(storing, stack);
}

GArray *stack_tree_store(struct stack_tree *tree, struct process *records)
{
	struct storing storing = { tree, array_new(sizeof(struct stack_row), NULL) };

	array_for_each(struct change, change, records->changes)
		change->thread = store(&storing, &change->stack);
	array_for_each(struct handle_change, change, records->handle_changes)
		if (!change->is_passing)
			change->thread = store(&storing, &change->stack);
	process_visit_other_stacks(records, store_without_thread, &storing);
	return storing.rows;
}
