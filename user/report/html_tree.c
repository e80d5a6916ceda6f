#include "report/html_tree.h"

#include <math.h>

#include "analysis/python_files.h"
#include "base/sums.h"
#include "report/frame_text.h"
#include "report/html_shell.h"

#define SMALLER "[smaller stacks]"
#define ROWS_FOR_A_NODE 4

struct names {
	json_t *all, *used;
	GHashTable *by_text;   /* each one's index in all, plus one */
	GHashTable *by_frame;  /* that index */
	GHashTable *positions; /* in used, by that index */
};

struct node {
	guint parent, name;
	double weight; /* its shares of the intervals, with those of its callees */
	guint id;      /* on the page, once it has one */
};

struct tree {
	const struct window *window;
	struct names *names;
	GArray *nodes; /* callers first */
	GHashTable *children, *by_stack;
};

struct names *names_create(void)
{
	struct names names = { json_array(), json_array(), g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
			       g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL) };

	return g_memdup2(&names, sizeof(names));
}

static guint index_of_text(struct names *names, char *text)
{
	guint known =
		GPOINTER_TO_UINT(g_hash_table_lookup(names->by_text, text)) ?: g_hash_table_size(names->by_text) + 1;

	if (known > json_array_size(names->all))
		json_array_append_new(names->all, shown_json(text));
	g_hash_table_insert(names->by_text, text, GUINT_TO_POINTER(known));
	return known - 1;
}

/* Dozens of pytest's or import's frames would push the user's own frames out of sight, so each run of them is one. */
static char *name_of(const struct frame *frame)
{
	if (python_file_of(frame) == PYTHON_RUNNER)
		return g_strdup("[pytest]");
	if (frame->file && g_str_has_suffix(frame->file, "/__init__.py")) {
		g_autofree char *folder = g_path_get_dirname(frame->file);
		g_autofree char *package = g_path_get_basename(folder);

		return g_strdup_printf("%s (%s/__init__.py:%d)", frame->function ?: "?", package, frame->line);
	}
	return frame->file && g_str_has_prefix(frame->file, "<frozen importlib") ? g_strdup("[import]") :
										   frame_text(frame);
}

static guint index_of(struct names *names, const struct frame *frame)
{
	if (!g_hash_table_contains(names->by_frame, frame))
		g_hash_table_insert(names->by_frame, (void *)frame,
				    GUINT_TO_POINTER(index_of_text(names, name_of(frame))));
	return GPOINTER_TO_UINT(g_hash_table_lookup(names->by_frame, frame));
}

/* Only the names that a page's node has are written. */
static json_t *use_name(struct names *names, guint index)
{
	void *key = GUINT_TO_POINTER(index);

	if (!g_hash_table_contains(names->positions, key)) {
		g_hash_table_insert(names->positions, key, GSIZE_TO_POINTER(json_array_size(names->used)));
		json_array_append(names->used, json_array_get(names->all, index));
	}
	return json_integer((json_int_t)GPOINTER_TO_SIZE(g_hash_table_lookup(names->positions, key)));
}

json_t *names_finish(struct names *names)
{
	json_t *used = names->used;

	json_decref(names->all);
	g_hash_table_unref(names->by_text);
	g_hash_table_unref(names->by_frame);
	g_hash_table_unref(names->positions);
	g_free(names);
	return used;
}

static struct node *node_at(const struct tree *tree, guint index)
{
	return &g_array_index(tree->nodes, struct node, index);
}

/* GLib hashes a pointer by its low half. */
static void *pair_key(guint first, guint second)
{
	return GSIZE_TO_POINTER((gsize)second << 32 | (guint)(first + second * 0x9e3779b1));
}

static guint child_of(struct tree *tree, guint parent, guint name)
{
	guint child = GPOINTER_TO_UINT(g_hash_table_lookup(tree->children, pair_key(parent, name)));

	if (child)
		return child;
	if (parent && node_at(tree, parent)->name == name &&
	    *json_string_value(json_array_get(tree->names->all, name)) == '[')
		return parent;
	g_hash_table_insert(tree->children, pair_key(parent, name), GUINT_TO_POINTER(tree->nodes->len));
	g_array_append_val(tree->nodes, ((struct node){ parent, name }));
	return tree->nodes->len - 1;
}

static guint node_of(struct tree *tree, const struct stack *stack)
{
	g_autoptr(GPtrArray) missing = g_ptr_array_new();

	for (; stack && !g_hash_table_contains(tree->by_stack, stack); stack = stack->caller)
		g_ptr_array_add(missing, (void *)stack);

	guint node = GPOINTER_TO_UINT(g_hash_table_lookup(tree->by_stack, stack));

	for (guint i = missing->len; i-- > 0;) {
		stack = g_ptr_array_index(missing, i);
		for (guint k = stack->frames->len; k-- > 0;)
			node = child_of(tree, node,
					index_of(tree->names, &g_array_index(stack->frames, struct frame, k)));
		g_hash_table_insert(tree->by_stack, (void *)stack, GUINT_TO_POINTER(node));
	}
	return node;
}

/* By shares, so that a small leak in the rounds is not pruned for the sake of start-up. Returns the changes' number. */
static guint weigh(struct tree *tree)
{
	const struct window *window = tree->window;
	guint changes = 0;

	for (guint interval = window->from; interval < window->to; interval++) {
		double motion = 1;

		for (const GSList *item = window->happened[interval]; item; item = item->next, changes++)
			motion += fabs((double)((struct change *)item->data)->bytes);
		for (const GSList *item = window->happened[interval]; item; item = item->next) {
			const struct change *change = item->data;
			guint node = node_of(tree, capture_stack(window->capture, change->stack));

			node_at(tree, node)->weight += fabs((double)change->bytes) / motion;
		}
	}
	for (guint i = tree->nodes->len; i-- > 1;)
		node_at(tree, node_at(tree, i)->parent)->weight += node_at(tree, i)->weight;
	return changes;
}

static int heaviest_first(const void *a, const void *b)
{
	return compare(*(const double *)b, *(const double *)a);
}

/* Nodes must weigh more than this to stay. */
static double threshold(const struct tree *tree, guint budget)
{
	g_autoptr(GArray) weights = array_new(sizeof(double), NULL);

	array_for_each(struct node, node, tree->nodes)
		g_array_append_val(weights, node->weight);
	g_array_sort(weights, heaviest_first);
	return weights->len > budget ? g_array_index(weights, double, budget) : -1;
}

/* Gives each node the id of itself, or of the one that sums it. */
static void prune(struct tree *tree, double least, json_t *parents, json_t *names)
{
	g_autoptr(GHashTable) sums = g_hash_table_new(NULL, NULL); /* by their parent's id */
	guint smaller = index_of_text(tree->names, g_strdup(SMALLER));

	json_array_append_new(parents, json_integer(0));
	json_array_append_new(names, json_integer(0));
	for (guint i = 1; i < tree->nodes->len; i++) {
		struct node *node = node_at(tree, i);
		const struct node *parent = node_at(tree, node->parent);
		bool stays = node->weight > least;

		node->id = stays ? 0 : GPOINTER_TO_UINT(g_hash_table_lookup(sums, GUINT_TO_POINTER(parent->id)));
		if (node->parent && parent->weight <= least)
			node->id = parent->id;
		if (node->id)
			continue;
		node->id = json_array_size(parents);
		json_array_append_new(parents, json_integer(parent->id));
		json_array_append_new(names, use_name(tree->names, stays ? node->name : smaller));
		if (!stays)
			g_hash_table_insert(sums, GUINT_TO_POINTER(parent->id), GUINT_TO_POINTER(node->id));
	}
}

static json_t *rows_json(struct tree *tree, GSList *const *lists)
{
	const struct window *window = tree->window;
	json_t *rows = json_array();

	for (guint interval = window->from; interval < window->to; interval++) {
		g_autoptr(GHashTable) sums = g_hash_table_new(NULL, NULL);
		GHashTableIter each;
		void *id, *bytes;

		for (const GSList *item = lists[interval]; item; item = item->next) {
			const struct change *change = item->data;

			id = GUINT_TO_POINTER(
				node_at(tree, node_of(tree, capture_stack(window->capture, change->stack)))->id);
			sum_add(sums, id, change->bytes);
		}
		g_hash_table_iter_init(&each, sums);
		while (g_hash_table_iter_next(&each, &id, &bytes)) {
			if (!bytes)
				continue;
			json_array_append_new(rows, json_integer(GPOINTER_TO_UINT(id)));
			json_array_append_new(rows, json_integer(interval - window->from));
			json_array_append_new(rows, json_integer((json_int_t)GPOINTER_TO_SIZE(bytes)));
		}
	}
	return rows;
}

json_t *tree_json(const struct window *window, struct names *names, guint budget)
{
	g_autoptr(GArray) nodes = g_array_set_size(array_new(sizeof(struct node), NULL), 1);
	g_autoptr(GHashTable) children = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) by_stack = g_hash_table_new(NULL, NULL);
	struct tree tree = { window, names, nodes, children, by_stack };
	guint intervals = MAX(window->to - window->from, 1), most_rows = budget * ROWS_FOR_A_NODE;
	json_t *parents = json_array(), *node_names = json_array();

	/* With very many intervals, each node may have a row in most of them. */
	if (weigh(&tree) > most_rows)
		budget = MIN(budget, MAX(most_rows * ROWS_FOR_A_NODE / intervals, budget / 100));
	prune(&tree, threshold(&tree, budget), parents, node_names);
	return json_pack("{so so so so}", "parents", parents, "names", node_names, "delta",
			 rows_json(&tree, window->happened), "kept", rows_json(&tree, window->born));
}
