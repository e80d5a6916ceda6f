/*
 * Gives each code object an id, by its name, file and lines, and sends those to user space the first time. Nothing in
 * the object tells it from the next one at its address, so an address is remembered only while its free is probed.
 */
#pragma once

#include "python_thread.h"
#include "stacks.h"

#define CODE_CACHE_BITS 16
#define MAX_PIECES (CODE_PARTS * MAX_CODE_PART / CODE_PIECE + 1)
#define CODE_KNOWN (1ull << 63)

/* As in struct cached_rule, a torn write reads as a miss. */
struct cached_code {
	__u64 check;
	__u64 known; /* CODE_KNOWN and the id, placed as in a frame, above the offset at which the body begins */
};

static struct cached_code codes[1 << CODE_CACHE_BITS];

/* From the hash of its contents, so that all processes share it. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_CODES);
	__type(key, __u64);
	__type(value, __u32);
} code_ids SEC(".maps");

static __always_inline __u64 code_key(__u32 image_id, __u64 address)
{
	return (address ^ (__u64)image_id << 40) * 0x9e3779b97f4a7c15ull;
}

static __always_inline volatile struct cached_code *code_slot(__u64 key)
{
	return &codes[key >> (64 - CODE_CACHE_BITS)];
}

static __always_inline void code_forget(__u32 image_id, __u64 address)
{
	code_slot(code_key(image_id, address))->check = 0;
}

/* Finds the characters of a str, or the bytes of the line table. */
__noinline int locate_part(struct python_thread *p, __u64 part, __u64 address)
{
	if (!p || part >= CODE_PARTS || !copy_object(p, address, PY_STRING_STATE + 1))
		return false;

	__u64 state = p->object[PY_STRING_STATE], width = state >> PY_STATE_WIDTH_SHIFT & PY_STATE_WIDTH_MASK;

	if (part == CODE_LINES) {
		width = 1;
		address += PY_BYTES_DATA;
	} else if (state & PY_STATE_COMPACT) {
		address += state & PY_STATE_ASCII ? p->build.layout.ascii_size : p->build.layout.compact_size;
	} else {
		address = user_word(address + p->build.layout.compact_size);
	}

	__u64 size = object_word(p, PY_OBJECT_LENGTH) * width;
	__u64 most = part == CODE_LINES ? MAX_CODE_PART : MAX_CODE_NAME;

	p->addresses[part] = address;
	p->code.widths[part] = width;
	p->code.sizes[part] = size < most ? size : most;
	return true;
}

/* Hashes or sends the next piece. The part reaches CODE_PARTS only if none failed. */
static long visit_piece(__u32 index, struct python_ref *ref)
{
	struct python_thread *p = ref->python;
	__u64 part = p->part;

	if (part >= CODE_PARTS)
		return 1;

	__u64 left = p->code.sizes[part] - p->done, size = left < CODE_PIECE ? left : CODE_PIECE;

	barrier_var(size);
	__builtin_memset(p->piece.words, 0, CODE_PIECE);
	if (size > CODE_PIECE || bpf_copy_from_user(p->piece.words, size, (void *)p->addresses[part] + p->done))
		return 1;
	if (p->is_sending) {
		if (bpf_ringbuf_output(&ring, &p->piece, offsetof(struct code_piece_event, words) + size,
				       BPF_RB_NO_WAKEUP))
			return 1;
	} else {
		__u64 hash = stack_push(p->hash, left << 8 | p->code.widths[part]);

		for (int i = 0; i < CODE_PIECE / 8; i++)
			hash = stack_push(hash, p->piece.words[i]);
		p->hash = hash;
	}
	p->done = left > CODE_PIECE ? p->done + CODE_PIECE : 0;
	p->part = part + !p->done;
	return 0;
}

__noinline int visit_parts(struct python_thread *p, __u32 is_sending)
{
	struct python_ref ref = { .python = p };

	if (!p)
		return false;
	p->part = p->done = 0;
	p->is_sending = is_sending;
	bpf_loop(MAX_PIECES, visit_piece, &ref, 0);
	return p->part == CODE_PARTS;
}

/* Of the code whose parts have been located, or 0. */
static __always_inline __u32 code_id(struct python_thread *p)
{
	struct control *state = array_at(&control, 0);

	p->hash = stack_push(p->code.first_line, (__u64)p->code.line_format << 32);
	if (!state || !visit_parts(p, false))
		return 0;

	__u64 hash = p->hash;
	const __u32 *known = bpf_map_lookup_elem(&code_ids, &hash);

	if (known)
		return *known;
	if (state->last_code >= MAX_CODES || !ring_has_room())
		return 0;

	__u32 id = __sync_fetch_and_add(&state->last_code, 1) + 1;

	p->code.kind = EVENT_CODE;
	p->code.uid = bpf_get_current_uid_gid();
	p->code.gid = bpf_get_current_uid_gid() >> 32;
	p->code.root_mount = root_mount_id();
	p->piece.kind = EVENT_CODE_PIECE;
	p->piece.id = p->code.id = id;
	if (bpf_ringbuf_output(&ring, &p->code, sizeof(p->code), BPF_RB_NO_WAKEUP) || !visit_parts(p, true))
		return 0;
	/* Only now, or another thread could use an id whose pieces were never sent. */
	bpf_map_update_elem(&code_ids, &hash, &id, BPF_NOEXIST);
	known = bpf_map_lookup_elem(&code_ids, &hash);
	return known ? *known : id;
}

/* As in struct cached_code, or 0 if there is no code object at the address. */
__noinline __u64 code_learn(struct python_thread *p, __u64 address, __u64 key)
{
	if (!p)
		return 0;

	const struct python_layout *layout = &p->build.layout;

	/* Not by the type's address, which a copy relocation moves. */
	if (!copy_object(p, address, layout->code_size) ||
	    user_word(object_word(p, PY_OBJECT_TYPE) + PY_TYPE_DEALLOC) != p->bias + p->build.code_dealloc)
		return 0;

	__u64 file = object_word(p, layout->code_file), lines = object_word(p, layout->code_lines);
	__u64 known = layout->code_bytecode ? (__u32)object_word(p, layout->code_first_traceable) * 2 : 0;

	if (!object_word(p, PY_OBJECT_REFERENCES)) /* its free has been seen already */
		key = 0;
	p->code.first_line = object_word(p, layout->code_first_line);
	p->code.line_format = layout->line_format;
	p->code.is_qualified = layout->has_qualified_names;
	if (!locate_part(p, CODE_NAME, object_word(p, layout->code_name)) || !locate_part(p, CODE_FILE, file) ||
	    !locate_part(p, CODE_LINES, lines))
		return 0;

	__u64 id = code_id(p);

	known |= CODE_KNOWN | id << CODE_ID_SHIFT;
	if (id && key && p->salt) {
		code_slot(key)->known = known;
		code_slot(key)->check = key ^ p->salt ^ known;
	}
	return known;
}

static __always_inline __u64 code_find(struct python_thread *p, __u32 image_id, __u64 address)
{
	__u64 key = code_key(image_id, address), known = code_slot(key)->known;

	return code_slot(key)->check == (key ^ p->salt ^ known) ? known : code_learn(p, address, key);
}
