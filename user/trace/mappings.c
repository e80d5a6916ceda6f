#include "trace/mappings.h"

/* What one call mapped. Its pieces share it. */
struct mapping {
	uint64_t stack;
	uint32_t birth;
	int pieces;
};

/* The end is what was asked for, not rounded to a page. */
struct piece {
	uint64_t start, end;
	struct mapping *mapping;
};

struct mappings {
	GTree *pieces;	     /* by start */
	GHashTable *leaving; /* from a call in progress to the list of pieces that it is taking away */
	int64_t live_bytes;
	int64_t now_ns; /* of the call being applied */
};

static int by_start(const void *a, const void *b)
{
	return compare(((const struct piece *)a)->start, ((const struct piece *)b)->start);
}

static void piece_free(void *data)
{
	struct piece *piece = data;

	if (!--piece->mapping->pieces)
		g_free(piece->mapping);
	g_free(piece);
}

static void pieces_free(void *list)
{
	g_slist_free_full(list, piece_free);
}

static void put(struct mappings *mappings, uint64_t start, uint64_t end, struct mapping *mapping)
{
	struct piece *piece = g_new(struct piece, 1);

	*piece = (struct piece){ start, end, mapping };
	mapping->pieces++;
	g_tree_insert(mappings->pieces, piece, piece);
}

/* Makes sure that no piece lies across the address. */
static void split_at(struct mappings *mappings, uint64_t address)
{
	GTreeNode *after = g_tree_lower_bound(mappings->pieces, &(struct piece){ .start = address });
	GTreeNode *before = after ? g_tree_node_previous(after) : g_tree_node_last(mappings->pieces);
	struct piece *piece = before ? g_tree_node_value(before) : NULL;

	if (piece && piece->end > address) {
		put(mappings, address, piece->end, piece->mapping);
		piece->end = address;
	}
}

/* Takes out all that lies in the range's pages, and adds it to the list. */
static GSList *take(struct mappings *mappings, uint64_t start, uint64_t size, GSList *taken)
{
	uint64_t page = getpagesize(), end = (start + size + page - 1) & ~(page - 1);
	struct piece first = { .start = start };

	if (start % page || end <= start) /* the kernel will refuse the call */
		return taken;
	split_at(mappings, start);
	split_at(mappings, end);
	for (GTreeNode *node; (node = g_tree_lower_bound(mappings->pieces, &first));) {
		struct piece *piece = g_tree_node_value(node);

		if (piece->start >= end)
			break;
		g_tree_remove(mappings->pieces, piece);
		taken = g_slist_prepend(taken, piece);
	}
	return taken;
}

static void account(struct mappings *mappings, struct interval *interval, const struct mapping *mapping, int64_t bytes,
		    int64_t blocks)
{
	mappings->live_bytes += bytes;
	interval_add_step(interval, (struct step){ .time_ns = mappings->now_ns,
						   .stack = mapping->stack,
						   .family = FAMILY_MMAP,
						   .bytes = bytes,
						   .live = mappings->live_bytes,
						   .part_live = mappings->live_bytes });
	interval_add(interval, (struct change){ .birth = mapping->birth,
						.stack = mapping->stack,
						.family = FAMILY_MMAP,
						.bytes = bytes,
						.blocks = blocks });
}

static void retire(struct mappings *mappings, GSList *pieces, struct interval *interval)
{
	for (; pieces; pieces = g_slist_delete_link(pieces, pieces)) {
		struct piece *piece = pieces->data;

		account(mappings, interval, piece->mapping, -(int64_t)(piece->end - piece->start),
			piece->mapping->pieces == 1 ? -1 : 0);
		piece_free(piece);
	}
}

static void put_back(struct mappings *mappings, GSList *pieces, struct interval *interval)
{
	for (; pieces; pieces = g_slist_delete_link(pieces, pieces)) {
		struct piece *piece = pieces->data;

		retire(mappings, take(mappings, piece->start, piece->end - piece->start, NULL), interval);
		g_tree_insert(mappings->pieces, piece, piece);
	}
}

struct mappings *mappings_create(void)
{
	struct mappings *mappings = g_new0(struct mappings, 1);

	mappings->pieces = g_tree_new(by_start);
	mappings->leaving = g_hash_table_new_full(NULL, NULL, NULL, pieces_free);
	return mappings;
}

static gboolean free_visited_piece(void *key, void *piece, void *unused)
{
	piece_free(piece);
	return false;
}

void mappings_destroy(struct mappings *mappings)
{
	g_tree_foreach(mappings->pieces, free_visited_piece, NULL);
	g_tree_unref(mappings->pieces);
	g_hash_table_unref(mappings->leaving);
	g_free(mappings);
}

void mappings_begin(struct mappings *mappings, const struct mapping_details *call)
{
	GSList *leaving = take(mappings, call->old_address, call->old_size, NULL);

	if (leaving)
		g_hash_table_insert(mappings->leaving, GSIZE_TO_POINTER(call->call), leaving);
}

bool mappings_end(struct mappings *mappings, const struct mapping_details *call, struct interval *interval)
{
	GSList *leaving = NULL;

	mappings->now_ns = (int64_t)call->time_ns;
	g_hash_table_steal_extended(mappings->leaving, GSIZE_TO_POINTER(call->call), NULL, (void **)&leaving);
	if (call->failed) {
		put_back(mappings, leaving, interval);
		return true;
	}

	bool counted = call->size && (call->counted == ANSWER_YES || leaving);

	if (call->keeps_old)
		put_back(mappings, g_steal_pointer(&leaving), interval);
	/* Whatever lay under the new range is gone, whether or not the new one counts. */
	retire(mappings, take(mappings, call->address, call->size, leaving), interval);
	if (counted) {
		struct mapping *mapping = g_new(struct mapping, 1);

		*mapping = (struct mapping){ .stack = call->stack, .birth = interval->number };
		put(mappings, call->address, call->address + call->size, mapping);
		account(mappings, interval, mapping, (int64_t)call->size, 1);
	}
	return counted || call->counted != ANSWER_UNKNOWN;
}

int64_t mappings_live_bytes(const struct mappings *mappings)
{
	return mappings->live_bytes;
}
