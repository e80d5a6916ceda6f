#include "trace/pools.h"

#include "base/sums.h"
#include "trace/instances.h"

struct pool_block {
	uint64_t instance, size, stack;
	GQuark part; /* the family of its instance, or 0 */
	uint32_t birth;
	uint32_t epoch, thread; /* of its making */
	uint32_t leaving;	/* the thread whose call may be freeing it, or 0 */
	const char *op;
	struct pool_block *next; /* at the same address, in another instance */
};

struct ledger {
	struct pool description;
	struct instances *instances;
	GHashTable *blocks; /* by address */
	GHashTable *live;   /* bytes, by the family of the whole and of each instance */
};

struct pools {
	const struct packs *packs;
	GHashTable *ledgers; /* by section */
};

/* One event being applied. */
struct change_of_pool {
	struct ledger *ledger;
	const struct row *row;
	const struct pack_details *call;
	struct interval *interval;
};

static void ledger_destroy(void *data)
{
	struct ledger *ledger = data;
	GHashTableIter each;
	struct pool_block *block;

	g_hash_table_iter_init(&each, ledger->blocks);
	while (g_hash_table_iter_next(&each, NULL, (void **)&block))
		g_slice_free_chain(struct pool_block, block, next);
	g_hash_table_unref(ledger->blocks);
	g_hash_table_unref(ledger->live);
	instances_destroy(ledger->instances);
	g_free(ledger);
}

struct pools *pools_create(const struct packs *packs)
{
	struct pools pools = { packs, g_hash_table_new_full(NULL, NULL, NULL, ledger_destroy) };

	return g_memdup2(&pools, sizeof(pools));
}

void pools_destroy(struct pools *pools)
{
	g_hash_table_unref(pools->ledgers);
	g_free(pools);
}

static struct ledger *ledger_of(struct pools *pools, const struct section *pool)
{
	struct ledger *ledger = g_hash_table_lookup(pools->ledgers, pool);

	if (!ledger) {
		ledger = g_new(struct ledger, 1);
		*ledger = (struct ledger){ { g_quark_from_string(pool->name) },
					   instances_create(pool),
					   g_hash_table_new(NULL, NULL),
					   g_hash_table_new(NULL, NULL) };
		g_hash_table_insert(pools->ledgers, (void *)pool, ledger);
	}
	return ledger;
}

void pools_arm(struct pools *pools, GQuark family)
{
	ledger_of(pools, packs_section(pools->packs, family_name(family), true));
}

static int64_t add_live(const struct change_of_pool *now, GQuark family, int64_t bytes, uint64_t stack)
{
	int64_t live = sum_add(now->ledger->live, GUINT_TO_POINTER(family), bytes);

	if (bytes >= 0)
		interval_note_pool(now->interval, family, live, stack);
	return live;
}

static void account(const struct change_of_pool *now, const struct pool_block *block, int sign)
{
	struct step step = { .time_ns = (int64_t)now->call->time_ns,
			     .stack = block->stack,
			     .family = now->ledger->description.family,
			     .part = block->part,
			     .bytes = sign * (int64_t)block->size,
			     .op = block->op };

	step.live = add_live(now, step.family, step.bytes, block->stack);
	step.part_live = block->part ? add_live(now, block->part, step.bytes, block->stack) : step.live;
	interval_add_step(now->interval, step);
	interval_add(now->interval, (struct change){ .birth = block->birth,
						     .stack = block->stack,
						     .family = step.family,
						     .part = block->part,
						     .bytes = step.bytes,
						     .blocks = sign });
}

static bool names_instance(const struct row *row)
{
	return row->by_current || row->role.fields[FIELD_INSTANCE].source;
}

/* A call that names no instance means the block of any. */
static struct pool_block *find(const struct change_of_pool *now, uint64_t address)
{
	struct pool_block *block = g_hash_table_lookup(now->ledger->blocks, GSIZE_TO_POINTER(address));
	uint64_t instance = instances_meant(now->ledger->instances, now->row, now->call);

	while (block && names_instance(now->row) && block->instance != instance)
		block = block->next;
	return block;
}

static void retire(const struct change_of_pool *now, uint64_t address, struct pool_block *block)
{
	struct pool_block *first = g_hash_table_lookup(now->ledger->blocks, GSIZE_TO_POINTER(address));
	struct pool_block **link = &first;

	while (*link != block)
		link = &(*link)->next;
	*link = block->next;
	if (first)
		g_hash_table_insert(now->ledger->blocks, GSIZE_TO_POINTER(address), first);
	else
		g_hash_table_remove(now->ledger->blocks, GSIZE_TO_POINTER(address));
	account(now, block, -1);
	g_slice_free(struct pool_block, block);
}

static void allocate(const struct change_of_pool *now, uint32_t epoch, const char *op)
{
	const struct pack_details *call = now->call;
	struct ledger *ledger = now->ledger;
	struct pool_block *old = find(now, call->made);
	/* A function that this one jumped to has told of it already. */
	bool is_told = old && old->epoch > call->began && old->thread == call->thread;

	if (is_told && old->size == call->size && !names_instance(now->row))
		return;
	if (old) {
		ledger->description.lost += !is_told && !old->leaving;
		retire(now, call->made, old);
	}
	if (call->size > CLOCK_LIVE_MASK) {
		ledger->description.lost++;
		return;
	}

	struct pool_block block = { .instance = instances_meant(ledger->instances, now->row, call),
				    .size = call->size,
				    .stack = call->stack,
				    .part = instances_family(ledger->instances, now->row, call),
				    .birth = now->interval->number,
				    .epoch = epoch,
				    .thread = call->thread,
				    .op = g_intern_string(op),
				    .next = g_hash_table_lookup(ledger->blocks, GSIZE_TO_POINTER(call->made)) };

	g_hash_table_insert(ledger->blocks, GSIZE_TO_POINTER(call->made), g_slice_dup(struct pool_block, &block));
	account(now, &block, 1);
}

/* Until a call that can fail returns, its block still counts, though the address may be given out again. */
static void release(const struct change_of_pool *now, bool succeeded)
{
	const struct pack_details *call = now->call;
	struct pool_block *block = find(now, call->given);

	if (!block || (call->flags & PACK_AT_EXIT && block->leaving != call->thread))
		return;
	block->leaving = call->flags & PACK_AT_EXIT ? 0 : call->thread;
	if (succeeded && (call->flags & PACK_AT_EXIT || !now->row->role.at_exit))
		retire(now, call->given, block);
}

static void reset(const struct change_of_pool *now)
{
	struct ledger *ledger = now->ledger;
	g_autoptr(GList) addresses = g_hash_table_get_keys(ledger->blocks);
	GQuark part = now->row->role.fields[FIELD_NUMBER].source ?
			      instances_family(ledger->instances, now->row, now->call) :
			      0;

	for (const GList *item = addresses; item; item = item->next) {
		uint64_t address = GPOINTER_TO_SIZE(item->data);

		for (struct pool_block *block;
		     (block = find(now, address)) && (!part || (block->instance && block->part == part));)
			retire(now, address, block);
	}
}

void pools_apply(struct pools *pools, const struct cut_event *event, const char *label, struct interval *interval)
{
	const struct pack_details *call = &event->pack;
	const struct row *row = packs_row(pools->packs, call->row);
	struct change_of_pool now = { ledger_of(pools, row->section), row, call, interval };
	enum role_kind kind = row->role.kind;
	bool makes = kind == ROLE_ALLOCATE || kind == ROLE_RESIZE;
	bool succeeded = !(call->flags & PACK_FAILED) && (!makes || call->made || !call->size);

	if (call->flags & PACK_NESTED)
		return;
	if (call->flags & PACK_UNSEEN) {
		now.ledger->description.lost++;
		return;
	}
	if (kind == ROLE_FREE || kind == ROLE_RESIZE)
		release(&now, succeeded);
	if (succeeded && makes && call->made)
		allocate(&now, event->moment.epoch, label);
	else if (succeeded && kind == ROLE_RESET)
		reset(&now);
	else if (succeeded && kind > ROLE_RESET)
		instances_apply(now.ledger->instances, row, call, label);
}

void pools_describe(const struct pools *pools, GArray *descriptions)
{
	GHashTableIter each;
	struct ledger *ledger;

	g_hash_table_iter_init(&each, pools->ledgers);
	while (g_hash_table_iter_next(&each, NULL, (void **)&ledger))
		g_array_append_val(descriptions, ledger->description);
}
