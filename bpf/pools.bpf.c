/* Pools: allocators that a pack declares. User space keeps their ledger, from these events. */
#include "groups.h"
#include "pack_call.h"

static __always_inline __u64 op_name(struct thread *t)
{
	const struct duty *duty = array_at(&duties, t->pack.call.duty);
	__u64 address = read_field(t, FIELD_TEXT, 0);

	if (!duty)
		return 0;
	for (__u32 i = 0; i < MAX_PATH_STEPS && i < duty->getter.length && address; i++)
		address = user_word(address + duty->getter.steps[i].offset) & duty->getter.steps[i].mask;
	return address ? address + duty->getter.offset : 0;
}

/* `text` is the address of the event's label, or 0. */
static __always_inline int send(struct thread *t, __u64 text)
{
	t->pack.details.instance = read_field(t, FIELD_INSTANCE, 0);
	t->pack.details.number = read_field(t, FIELD_NUMBER, 0);
	return pack_send(t, text ?: read_field(t, FIELD_TEXT, 0));
}

int pool_enter(struct thread *t)
{
	const struct role *role = t ? array_at(&roles, t->pack.details.row) : NULL;

	if (!role)
		return 0;
	if (role->kind == ROLE_OP) {
		t->pack.details.given = t->op; /* to be put back */
		t->op = op_name(t);
		return 0;
	}
	/* Before the call returns, another thread may already own the block that it was given. */
	if (role->kind == ROLE_FREE || role->kind == ROLE_RESIZE)
		return t->pack.details.given ? send(t, 0) : 0;
	return role->at_exit ? 0 : send(t, 0);
}

int pool_return(struct thread *t)
{
	const struct role *role = t ? array_at(&roles, t->pack.details.row) : NULL;
	const struct control *state = array_at(&control, 0);

	if (!role || !state)
		return 0;

	struct pack_details *details = &t->pack.details;

	if (role->kind == ROLE_OP) {
		t->op = details->given;
		return 0;
	}
	details->made = read_field(t, FIELD_MADE, 0);
	details->size = read_field(t, FIELD_SIZE, 0);
	if (role->fields[FIELD_COUNT].source)
		details->size *= read_field(t, FIELD_COUNT, 0);
	return send(t, state->timeline_bytes && details->size >= state->timeline_bytes ? t->op : 0);
}
