/* The files that hold CPython, and the scratch memory of the threads that have run it. */
#pragma once

#include "thread.h"

#define PYTHON_WINDOW 2048 /* a power of two, like OBJECT_COPY */
#define OBJECT_COPY 256

struct python_thread {
	struct python_build build;
	__u64 module, bias;
	__u64 self; /* as CPython knows this thread */

	/* Where its thread state was found. */
	__u64 interpreter, next_interpreter, state;
	__u64 is_remembered, is_idle; /* a state was seen that runs nothing, as while greenlets switch */

	/* The run of frames that is being taken, and the native frame that holds it. */
	__u64 frame, first_frame, first_depth;
	__u64 sp, cfa, takes_all;
	__u64 window_start, window_size;
	__u64 salt;

	/* The code object that is being learnt. */
	__u64 addresses[CODE_PARTS], part, done, hash, is_sending;
	struct code_event code;
	struct code_piece_event piece;

	__u8 object[OBJECT_COPY + 8];
	__u8 window[PYTHON_WINDOW + 8];
};

/* A loop's context. */
struct python_ref {
	struct thread *thread;
	struct python_thread *python;
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_THREADS);
	__type(key, __u32);
	__type(value, struct python_thread);
} python_threads __weak SEC(".maps");

/* By module. User space fills it in, with the builds whose layout it knows. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_MODULES);
	__type(key, __u32);
	__type(value, struct python_build);
} python_builds __weak SEC(".maps");

static __always_inline const struct python_build *python_build_of(__u64 frame)
{
	__u32 module = frame >> FRAME_ADDRESS_BITS;

	return bpf_map_lookup_elem(&python_builds, &module);
}

static __always_inline bool is_in_python_loop(__u64 frame)
{
	const struct python_build *build = python_build_of(frame);

	for (int i = 0; build && i < EVAL_PARTS; i++)
		if (frame_address(frame) - build->eval[i].address < build->eval[i].size)
			return true;
	return false;
}

static __always_inline bool copy_object(struct python_thread *p, __u64 address, __u64 size)
{
	barrier_var(size);
	return size <= OBJECT_COPY && !bpf_copy_from_user(p->object, size, (void *)address);
}

static __always_inline __u64 object_word(const struct python_thread *p, __u64 offset)
{
	return copied_word(p->object, OBJECT_COPY, offset);
}
