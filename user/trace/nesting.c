#include "trace/nesting.h"

#define JUDGED 4
#define FRAMES_SEARCHED 64 /* a library's calls to itself are shallow, and stacks are not */

struct part {
	uint64_t start, end; /* as frames */
	uint16_t group;
	bool is_op;
};

struct nesting {
	GMutex lock;
	GHashTable *parts;    /* an array for each module */
	GHashTable *verdicts; /* by stack and group */
};

struct nesting *nesting_create(void)
{
	struct nesting *nesting = g_new0(struct nesting, 1);

	nesting->parts = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	nesting->verdicts = g_hash_table_new(NULL, NULL);
	return nesting;
}

void nesting_destroy(struct nesting *nesting)
{
	g_hash_table_unref(nesting->parts);
	g_hash_table_unref(nesting->verdicts);
	g_free(nesting);
}

void nesting_add(struct nesting *nesting, uint32_t module, struct code_range code, const struct row *row)
{
	LOCK_SCOPE(&nesting->lock);
	uint64_t start = (uint64_t)module << FRAME_ADDRESS_BITS | code.address;
	struct part part = { start, start + code.size, row->section->group, row->role.kind == ROLE_OP };

	/* A constructor that names an instance may well allocate from it. */
	if (row->role.kind > ROLE_RESET && row->role.kind < ROLE_OP)
		return;
	if (!g_hash_table_contains(nesting->parts, GUINT_TO_POINTER(module)))
		g_hash_table_insert(nesting->parts, GUINT_TO_POINTER(module), array_new(sizeof(part), NULL));
	g_array_append_val(g_hash_table_lookup(nesting->parts, GUINT_TO_POINTER(module)), part);
}

static unsigned judge(const struct nesting *nesting, const struct stack_tree *tree, uint64_t stack,
		      const struct section *section)
{
	unsigned flags = JUDGED;
	uint64_t frame;

	stack_tree_take_thread(tree, &stack);
	for (int depth = 0; depth < FRAMES_SEARCHED && stack_tree_pop(tree, &stack, &frame); depth++) {
		const GArray *parts =
			g_hash_table_lookup(nesting->parts, GSIZE_TO_POINTER(frame >> FRAME_ADDRESS_BITS));
		bool is_in_library = false;

		for (guint i = 0; parts && i < parts->len; i++) {
			const struct part *part = &g_array_index(parts, struct part, i);

			is_in_library |= part->group == section->group;
			if (frame >= part->start && frame < part->end && (part->is_op || part->group == section->group))
				flags |= part->is_op ? UNDER_OP : NESTED;
		}
		if (!is_in_library && !section->is_pool)
			break;
	}
	return flags;
}

unsigned nesting_judge(struct nesting *nesting, const struct stack_tree *tree, uint64_t stack,
		       const struct section *section)
{
	LOCK_SCOPE(&nesting->lock);
	void *key = GSIZE_TO_POINTER(stack_push(stack, section->group));

	if (!g_hash_table_contains(nesting->verdicts, key))
		g_hash_table_insert(nesting->verdicts, key, GUINT_TO_POINTER(judge(nesting, tree, stack, section)));
	return GPOINTER_TO_UINT(g_hash_table_lookup(nesting->verdicts, key));
}
