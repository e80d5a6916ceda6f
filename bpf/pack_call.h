/* A call to one of a pack's functions: its arguments, and the fields that a role reads from them. */
#pragma once

#include "thread.h"

/* User space fills both. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, MAX_ROWS);
	__type(key, __u32);
	__type(value, struct role);
} roles __weak SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, MAX_DUTIES);
	__type(key, __u32);
	__type(value, struct duty);
} duties __weak SEC(".maps");

/* At the function's entry. A walk overwrites it. */
static __always_inline const struct duty *load_call(struct thread *t, __u64 stack, __u32 circles)
{
	const struct duty *duty = array_at(&duties, t->hit.probe.duty);
	struct pack_call *call = &t->pack.call;

	for (int i = 0; i < REGISTER_ARGUMENTS; i++)
		call->arguments[i] = t->hit.arguments[i];
	if (duty && duty->reads_stack)
		bpf_copy_from_user(&call->arguments[REGISTER_ARGUMENTS],
				   (MAX_PACK_ARGUMENTS - REGISTER_ARGUMENTS) * sizeof(__u64),
				   (void *)t->hit.slot + RETURN_ADDRESS_SIZE);
	call->stack = stack;
	call->circles = circles;
	call->duty = t->hit.probe.duty;
	return duty;
}

/* Makes one of the function's roles the current one, and begins its event. NULL past the last. */
static __always_inline const struct role *begin_role(struct thread *t, __u64 position)
{
	const struct pack_call *call = &t->pack.call;
	const struct duty *duty = array_at(&duties, call->duty);
	struct pack_details *details = &t->pack.details;

	barrier_var(position);
	if (!duty || position >= MAX_ROLES || position >= duty->count)
		return NULL;
	__builtin_memset(details, 0, sizeof(*details));
	details->stack = call->stack;
	details->began = call->began;
	details->thread = bpf_get_current_pid_tgid();
	details->row = duty->rows[position];
	details->duty = call->duty;
	return array_at(&roles, details->row);
}

/* Of the current role; 0 for a field that it lacks. `element` counts words in an array. */
__noinline __weak __u64 read_field(struct thread *t, __u64 field, __u64 element)
{
	const struct role *role = t ? array_at(&roles, t->pack.details.row) : NULL;

	if (!role || field >= FIELDS)
		return 0;

	struct operand operand = role->fields[field];
	__u64 index = operand.source - 1ull, value = 0;

	barrier_var(index);
	if (index < MAX_PACK_ARGUMENTS)
		value = t->pack.call.arguments[index];
	else if (operand.source == OPERAND_RESULT)
		value = t->pack.result;
	if (!value || !operand.loads)
		return operand.narrow ? (__u32)value : value;

	void *address = (void *)value + operand.offset + element * (operand.narrow ? sizeof(__u32) : sizeof(__u64));
	__u32 half;

	if (!operand.narrow)
		return user_word((__u64)address);
	bpf_copy_from_user(&half, sizeof(half), address);
	return half;
}

static __always_inline bool call_succeeded(struct thread *t, const struct role *role)
{
	if (!role->fields[FIELD_WHEN].source)
		return true;

	__u64 past_least = read_field(t, FIELD_WHEN, 0) - role->least;

	return (role->fields[FIELD_WHEN].narrow ? (__u32)past_least : past_least) <= role->spread;
}
