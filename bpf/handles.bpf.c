/* Handles: objects that one function makes and another must end. User space pairs the events. */
#include "events.h"
#include "groups.h"
#include "pack_call.h"

/* The type of the handle that was last deleted at an address. Only a use of one of these is worth an event. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, DELETED_HANDLES);
	__type(key, struct block_key);
	__type(value, __u32);
} deleted SEC(".maps");

static __always_inline bool is_checked(const struct thread *t, const struct role *role)
{
	return !(t->pack.call.circles & (role->internal | role->unchecked));
}

static __always_inline bool is_suspect(const struct thread *t, const struct role *role, __u64 handle)
{
	const __u32 *type = bpf_map_lookup_elem(&deleted, &(struct block_key){ handle, t->image });

	return type && *type == role->section && is_checked(t, role);
}

static __always_inline void revive(const struct thread *t, __u64 handle)
{
	struct block_key key = { handle, t->image };

	bpf_map_delete_elem(&deleted, &key);
}

static __always_inline __u64 handle_count(struct thread *t, const struct role *role)
{
	return role->fields[FIELD_COUNT].source ? read_field(t, FIELD_COUNT, 0) : 1;
}

/* Before there is a stack it only looks, and stops at the first suspect. */
static long check_use(__u32 index, struct thread_ref *ref)
{
	struct thread *t = ref->thread;
	struct pack_details *details = &t->pack.details;
	const struct role *role = array_at(&roles, details->row);

	details->given = read_field(t, FIELD_GIVEN, index);
	if (!role || !is_suspect(t, role, details->given))
		return 0;
	details->flags = PACK_SUSPECT;
	if (details->stack)
		pack_send(t, 0);
	return !details->stack;
}

static __always_inline bool check_uses(struct thread *t, const struct role *role)
{
	struct thread_ref ref = { t };
	__u64 count = handle_count(t, role);

	bpf_loop(count <= MAX_HANDLES_AT_ONCE ? count : 0, check_use, &ref, 0);
	return t->pack.details.flags & PACK_SUSPECT;
}

int handle_needs_stack(struct thread *t)
{
	const struct role *role = t ? array_at(&roles, t->pack.details.row) : NULL;

	if (!role || role->kind == ROLE_LEND)
		return false;
	if (role->kind == ROLE_MAKE)
		return !(t->pack.call.circles & role->internal);
	return is_checked(t, role) && (role->kind == ROLE_END || check_uses(t, role));
}

int handle_enter(struct thread *t)
{
	const struct role *role = t ? array_at(&roles, t->pack.details.row) : NULL;

	if (!role)
		return 0;

	struct pack_details *details = &t->pack.details;
	struct block_key key = { details->given, t->image };
	__u32 type = role->section;

	if (role->kind == ROLE_USE && details->stack)
		check_uses(t, role);
	if (!key.address || (role->kind != ROLE_END && role->kind != ROLE_CLOSE))
		return 0;
	details->flags = is_suspect(t, role, key.address) ? PACK_SUSPECT : 0;
	if (role->kind == ROLE_END && is_checked(t, role) && bpf_map_update_elem(&deleted, &key, &type, BPF_ANY))
		count(t->image, COUNT_NO_MEMORY);
	return pack_send(t, 0);
}

static long take_handle(__u32 index, struct thread_ref *ref)
{
	struct thread *t = ref->thread;
	struct pack_details *details = &t->pack.details;
	const struct role *role = array_at(&roles, details->row);

	details->made = read_field(t, FIELD_MADE, index);
	if (!role || !details->made)
		return 0;
	revive(t, details->made);
	if (role->kind == ROLE_MAKE && !(t->pack.call.circles & role->internal))
		pack_send(t, 0);
	return 0;
}

int handle_return(struct thread *t)
{
	const struct role *role = t ? array_at(&roles, t->pack.details.row) : NULL;

	if (!role)
		return 0;

	struct pack_details *details = &t->pack.details;
	struct thread_ref ref = { t };

	if (role->kind == ROLE_END) {
		if (!details->given || !(details->flags & PACK_FAILED))
			return 0;
		revive(t, details->given);
		return pack_send(t, 0);
	}
	if (details->flags & PACK_FAILED)
		return 0;

	__u64 count = handle_count(t, role);

	if (count > MAX_HANDLES_AT_ONCE)
		details->flags |= PACK_UNSEEN;
	if (!(details->flags & PACK_UNSEEN))
		bpf_loop(count, take_handle, &ref, 0);
	else if (role->kind == ROLE_MAKE && !(t->pack.call.circles & role->internal))
		pack_send(t, 0);
	return 0;
}

int thread_changed(__u32 image_id, __u32 kind, __u32 id, __u64 stack)
{
	const struct image *image = image_by_id(image_id);
	struct cut_event *event = image && image->counting ? cut_reserve(image_id, kind, sizeof(*event)) : NULL;

	if (event) {
		event->thread = (struct thread_details){ stack, id };
		cut_submit(image_id, event);
	}
	return 0;
}
