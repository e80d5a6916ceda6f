#include "trace/handles.h"

/* It is gone once it has been ended, and no other holds it. */
struct handle {
	uint64_t address;
	const struct section *type;
	struct handle_change origin;  /* with no counts */
	uint32_t epoch, thread, duty; /* of its making */
	bool is_live, is_closed;
	int references, holders;
	const char *holder; /* the type of the latest */
	struct handle *held;
	struct handle *earlier; /* where the type is counted: the same one, as it was handed out before */
	/* These are kept in the latest at an address, for itself and the earlier ones. */
	struct handle *last_ended;
	uint64_t end_stack;
	uint16_t end_duty;
	GList among_ended; /* its data is NULL while it is not there */
};

struct handles {
	const struct packs *packs;
	GHashTable *latest; /* a set, by address and type */
	GQueue ended;	    /* oldest first */
};

static guint handle_hash(const void *handle)
{
	return g_int64_hash(&((const struct handle *)handle)->address);
}

static gboolean handle_equal(const void *first, const void *second)
{
	const struct handle *a = first, *b = second;

	return a->address == b->address && a->type == b->type;
}

/* Without recursion, since a chain may be long. */
static void handle_unref(void *handle)
{
	for (GSList *rest = g_slist_prepend(NULL, handle); rest;) {
		struct handle *each = rest->data;

		rest = g_slist_delete_link(rest, rest);
		if (!each || --each->references)
			continue;
		rest = g_slist_prepend(g_slist_prepend(rest, each->held), each->earlier);
		g_free(each);
	}
}

static struct handle *handle_ref(struct handle *handle)
{
	handle->references++;
	return handle;
}

struct handles *handles_create(const struct packs *packs)
{
	struct handles handles = { packs, g_hash_table_new_full(handle_hash, handle_equal, handle_unref, NULL) };

	return g_memdup2(&handles, sizeof(handles));
}

void handles_destroy(struct handles *handles)
{
	g_hash_table_unref(handles->latest);
	g_free(handles);
}

static struct handle *find(const struct handles *handles, const struct section *type, uint64_t address)
{
	return g_hash_table_lookup(handles->latest, &(struct handle){ address, type });
}

static void count_held(const struct handle *handle, int change, struct interval *interval)
{
	struct handle_change row = handle->origin;

	row.holder = handle->holder;
	interval_add_handles(interval, &row, (struct handle_counts){ .held = change });
}

/* The handle has come (1) or gone (-1), and so may what only it keeps. */
static void change_hold(const struct handle *handle, int change, struct interval *interval)
{
	for (struct handle *held = handle->held; held; held = held->held) {
		held->holders += change;
		if (held->is_live || held->holders != (change > 0))
			break;
		count_held(held, change, interval);
	}
}

/* With -1 it takes an end back. */
static void count_end(struct handle *handle, int change, struct interval *interval)
{
	handle->is_live = change < 0;
	interval_add_handles(interval, &handle->origin,
			     (struct handle_counts){ .ended = change, .closed = handle->is_closed ? -change : 0 });
	if (handle->holders)
		count_held(handle, change, interval);
	else
		change_hold(handle, -change, interval);
}

static void unlist(struct handles *handles, struct handle *handle)
{
	if (handle && g_steal_pointer(&handle->among_ended.data))
		g_queue_unlink(&handles->ended, &handle->among_ended);
}

static void remember_as_ended(struct handles *handles, struct handle *handle)
{
	handle->among_ended.data = handle;
	g_queue_push_tail_link(&handles->ended, &handle->among_ended);
	if (handles->ended.length > DELETED_HANDLES) {
		struct handle *oldest = g_queue_peek_head(&handles->ended);

		unlist(handles, oldest);
		g_hash_table_remove(handles->latest, oldest);
	}
}

/* Of a counted type, the one that was handed out last and has not been ended. */
static struct handle *newest_live(struct handle *handle)
{
	while (handle && !handle->is_live)
		handle = handle->earlier;
	return handle;
}

static void make(struct handles *handles, const struct row *row, const struct cut_event *event,
		 struct interval *interval)
{
	const struct pack_details *call = &event->pack;
	const struct section *type = row->section;
	struct handle *old = find(handles, type, call->made), *earlier = newest_live(old);
	struct handle *held =
		row->held ? find(handles, packs_section(handles->packs, row->held, false), call->given) : NULL;
	struct handle *handle = g_new(struct handle, 1);

	if (earlier && earlier->epoch > call->began && earlier->thread == call->thread && earlier->duty != call->duty) {
		/* A function that this one jumped to has told of it already. */
		count_end(earlier, 1, interval);
		interval_add_handles(interval, &earlier->origin, (struct handle_counts){ .made = -1, .ended = -1 });
	} else if (earlier && !type->is_counted) {
		count_end(earlier, 1, interval); /* the library must have ended it by itself */
	}
	earlier = newest_live(earlier);
	*handle = (struct handle){
		.address = call->made,
		.type = type,
		.origin = { .birth = interval->number,
			    .stack = call->stack,
			    .type = type->name,
			    .maker = row->function,
			    .ender = type->ender,
			    .closer = type->closer },
		.epoch = event->moment.epoch,
		.thread = call->thread,
		.duty = call->duty,
		.is_live = true,
		.references = 1,
		.held = held && (held->is_live || held->holders) ? handle_ref(held) : NULL,
		.earlier = earlier ? handle_ref(earlier) : NULL,
	};
	if (handle->held && !held->holders)
		held->holder = type->name;
	change_hold(handle, 1, interval);
	interval_add_handles(interval, &handle->origin, (struct handle_counts){ .made = 1 });
	unlist(handles, old);
	g_hash_table_add(handles->latest, handle);
}

static void note_misuse(const struct handle *handle, const struct row *row, const struct pack_details *call,
			struct interval *interval)
{
	struct handle_change misuse = handle->origin;

	if (!(call->flags & PACK_SUSPECT) || call->flags & PACK_NESTED)
		return;
	misuse.misuser = row->function;
	misuse.is_second_end = row->role.kind == ROLE_END;
	misuse.end_stack = handle->end_stack;
	misuse.misuse_stack = call->stack;
	interval_add_handles(interval, &misuse, (struct handle_counts){ .misuses = 1 });
}

static void end(struct handles *handles, struct handle *latest, const struct row *row, const struct pack_details *call,
		struct interval *interval)
{
	struct handle *live = latest->last_ended = newest_live(latest);

	if (!live) {
		note_misuse(latest, row, call, interval);
		return;
	}
	count_end(live, 1, interval);
	latest->end_stack = call->stack;
	latest->end_duty = call->duty;
	if (!newest_live(live))
		remember_as_ended(handles, latest);
}

/* Only an end that was taken for real is taken back. */
static void fail_to_end(struct handles *handles, struct handle *latest, struct interval *interval)
{
	if (!latest->last_ended)
		return;
	count_end(g_steal_pointer(&latest->last_ended), -1, interval);
	latest->end_stack = 0;
	unlist(handles, latest);
}

void handles_apply(struct handles *handles, const struct cut_event *event, struct interval *interval)
{
	const struct pack_details *call = &event->pack;
	const struct row *row = packs_row(handles->packs, call->row);
	enum role_kind kind = row->role.kind;

	if (kind == ROLE_MAKE) {
		if (!(call->flags & PACK_NESTED))
			make(handles, row, event, interval);
		return;
	}

	struct handle *latest = find(handles, row->section, call->given), *live = newest_live(latest);

	if (!latest)
		return;
	if (call->flags & PACK_FAILED) {
		fail_to_end(handles, latest, interval);
	} else if (call->stack && call->stack == latest->end_stack && call->duty != latest->end_duty) {
		return; /* the function that ended it has jumped to this one */
	} else if (kind == ROLE_END) {
		end(handles, latest, row, call, interval);
	} else if (!live && !latest->holders) {
		note_misuse(latest, row, call, interval);
	} else if (kind == ROLE_CLOSE && live && !live->is_closed) {
		live->is_closed = true;
		interval_add_handles(interval, &live->origin, (struct handle_counts){ .closed = 1 });
	}
}
