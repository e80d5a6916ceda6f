/* Takes a call to one of a pack's functions through each of its roles. */
#include "events.h"
#include "groups.h"
#include "pack_call.h"

static __always_inline bool is_of_pool(const struct role *role)
{
	return role->kind < ROLE_MAKE;
}

/* The verifier wants a constant size. */
static __always_inline void send(struct thread *t, __u32 room)
{
	struct label_event *event = (void *)cut_reserve(t->image, EVENT_PACK, sizeof(event->cut) + room);

	if (!event)
		return;
	event->cut.pack = t->pack.details;
	event->cut.pack.time_ns = bpf_ktime_get_ns();
	if (room)
		bpf_probe_read_kernel_str(event->label, room, t->text);
	cut_submit(t->image, &event->cut);
}

/* A text that is too long is left out, since a part of it could name something else. */
__noinline int pack_send(struct thread *t, __u64 text)
{
	if (!t)
		return 0;

	long size = text ? read_text(t, MAX_LABEL + 1, text) : 0;

	if (size <= 1 || size > MAX_LABEL)
		send(t, 0);
	else if (size <= SHORT_LABEL)
		send(t, SHORT_LABEL);
	else
		send(t, MAX_LABEL);
	return 0;
}

__noinline int role_needs_stack(struct thread *t, __u64 position)
{
	const struct role *role = t ? begin_role(t, position) : NULL;

	if (!role)
		return false;
	return is_of_pool(role) ? role->kind == ROLE_ALLOCATE || role->kind == ROLE_RESIZE : handle_needs_stack(t);
}

int pack_needs_stack(struct thread *t, __u32 circles)
{
	const struct duty *duty = t ? load_call(t, 0, circles) : NULL;

	for (int i = 0; duty && i < MAX_ROLES && i < duty->count; i++)
		if (role_needs_stack(t, i))
			return true;
	return false;
}

/* Returns what the role was given. */
__noinline __u64 role_enter(struct thread *t, __u64 position)
{
	const struct role *role = t ? begin_role(t, position) : NULL;

	if (!role)
		return 0;
	t->pack.details.given = read_field(t, FIELD_GIVEN, 0);
	if (is_of_pool(role))
		pool_enter(t);
	else
		handle_enter(t);
	return t->pack.details.given;
}

int pack_enter(struct thread *t, __u64 stack, __u32 circles)
{
	struct image *image = t ? image_by_id(t->image) : NULL;
	const struct duty *duty = image ? load_call(t, stack, circles) : NULL;

	if (!duty)
		return false;
	for (int i = 0; i < MAX_ROLES && i < duty->count; i++)
		t->pack.call.given[i] = role_enter(t, i);
	t->pack.call.began = clock_add(image, 0).epoch;
	if (duty->is_blind)
		pack_return(t, 0, false);
	return duty->is_awaited && !duty->is_blind;
}

__noinline int role_return(struct thread *t, __u64 position, __u64 given, __u32 seen)
{
	const struct role *role = t ? begin_role(t, position) : NULL;

	if (!role || !role->at_exit)
		return 0;
	t->pack.details.given = given;
	t->pack.details.flags = PACK_AT_EXIT | (!seen ? PACK_UNSEEN : call_succeeded(t, role) ? 0 : PACK_FAILED);
	return is_of_pool(role) ? pool_return(t) : handle_return(t);
}

__noinline int pack_return(struct thread *t, __u64 result, __u32 seen)
{
	const struct duty *duty = t ? array_at(&duties, t->pack.call.duty) : NULL;

	if (!duty)
		return 0;
	t->pack.result = result;
	for (int i = 0; i < MAX_ROLES && i < duty->count; i++)
		role_return(t, i, t->pack.call.given[i], seen);
	return 0;
}
