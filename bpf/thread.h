/* A traced thread's state between probes, its scratch memory, and the image that it belongs to. */
#pragma once

#include "cfi_types.h"
#include "kernel.h"

#define MAX_CALLS 4 /* allocator calls that signal handlers have interrupted, and the current one */
#define MAX_THREADS 65536
#define OVERFLOWED (~0ull)

/* A call in progress is known by where its return address is stored, and by that address. */
struct call_site {
	__u64 slot;
	__u64 return_address;
};

/* A call to the allocator, to a mapping function or to setenv, which has not returned yet. */
struct call {
	struct call_site site;
	__u64 stack;
	__u64 size, out;
	__u64 old_address, old_size;
	struct block old; /* what realloc took out of the ledger; its birth is 0 if nothing */
	__u32 probe, weight;
	__u8 action;
	__u8 muted; /* made on behalf of a marker */
	__u8 counted, keeps_old;
	__u8 traits;
	__u8 departed; /* it jumped to code whose exits may have no probes */
};

/* A call to a pack's function. */
struct pack_call {
	__u64 arguments[MAX_PACK_ARGUMENTS];
	__u64 given[MAX_ROLES]; /* to each of its roles, as it was at the entry */
	__u64 stack;
	__u32 began;
	__u32 circles; /* of its caller's file */
	__u32 duty;
};

/* The probe being handled. */
struct hit {
	struct probe probe;
	__u32 index, generation;
	__u64 pc, bp, bx;
	__u64 slot; /* of the probed function's return address */
	__u64 arguments[8];
};

struct vma {
	__u64 start, page_offset, flags;
	struct file *file;
};

enum walk_end { WALK_GOING, WALK_COMPLETE, WALK_CUT, WALK_WATCHED };

enum python_progress { PYTHON_UNMET, PYTHON_UNDER_WAY, PYTHON_DONE };

struct walk {
	__u64 pc, sp, bp;
	__u64 bx, bx_slot; /* seldom needed, so only read from its slot then */
	__u64 slot;	   /* where pc was stored */
	__u64 salt;
	struct call_site first; /* the probed function's */
	struct call_site watch; /* the walk ends here, unless it has passed a signal frame */
	__u64 stack;
	__u64 frame;
	union cfi_rule rule;
	__u64 window_start, window_size, next_window;
	__u32 depth, new_frames;
	__u32 skipped_module;
	__u8 end, interrupted, passed_signal, passed_watch, python;
	struct vma vma;
	__u64 file_offset, program_headers, segments, link_map;
	__u32 low, high, libraries;
	struct file_identity identity;
	struct module_layout layout;
	struct cfi cfi;
};

/* Per thread, not per CPU: a sleepable program can be switched out at any point. */
struct thread {
	__u32 image, owner;
	__u32 borrows; /* the image is another process's */
	__u32 pending;
	struct call calls[MAX_CALLS];
	struct call next;	   /* being entered, or just returned */
	struct call_site departed; /* a call whose return no probe will see */
	struct block moving;	   /* the sampled block that realloc is working on */
	__u64 moving_address;
	__u64 starting_stack; /* of the pthread_create in progress */
	__u64 op;	      /* the address of the name of the op in progress, or 0 */
	struct hit hit;
	struct walk walk;
	struct stack_event trace;
	union {
		__u8 window[PAGE_SIZE + 8]; /* the part of the stack being walked */
		struct module_event module;
		struct {
			char text[MAX_LABEL + MAX_PHASE + 8];
			struct {
				struct pack_call call;
				struct pack_details details; /* of the role being handled */
				__u64 result;
			} pack;
		};
	};
};

_Static_assert(sizeof(struct thread) <= 4 * PAGE_SIZE - 64, "larger allocations fail on fragmented memory");

/* A loop's context must be on the BPF stack. */
struct thread_ref {
	struct thread *thread;
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_THREADS);
	__type(key, __u32);
	__type(value, struct thread);
} threads __weak SEC(".maps");

/* Zeros, since a new entry needs something to be copied from. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct thread);
} blank_thread __weak SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, MAX_IMAGES);
	__type(key, __u32);
	__type(value, struct image);
} images __weak SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct control);
} control __weak SEC(".maps");

static __always_inline void *array_at(void *map, __u32 index)
{
	return bpf_map_lookup_elem(map, &index);
}

static __always_inline struct image *image_by_id(__u32 id)
{
	return array_at(&images, id % MAX_IMAGES);
}

static __always_inline void count(__u32 image_id, enum counter counter)
{
	struct image *image = image_by_id(image_id);

	if (image)
		__sync_fetch_and_add(&image->counters[counter], 1);
}

static __always_inline void count_departures(const struct thread *t, __s64 change)
{
	struct image *image = image_by_id(t->image);

	if (image)
		__sync_fetch_and_add(&image->departures, change);
}

/* Copies a string into t->text, and returns its size with the NUL. The helper cannot fault pages in. */
static __always_inline long read_text(struct thread *t, __u32 limit, __u64 address)
{
	char touched;

	for (__u64 page = 0; page < 3; page++) {
		long size = bpf_probe_read_user_str(t->text, limit, (void *)address);

		if (size > 0)
			return size;
		bpf_copy_from_user(&touched, 1, (void *)(address & -PAGE_SIZE) + page * PAGE_SIZE);
	}
	return 0;
}

/* From a copy of the target's memory, whose size is a power of two. */
static __always_inline __u64 copied_word(const __u8 *copy, __u64 size, __u64 offset)
{
	const __u64 *word = (const __u64 *)&copy[offset & (size - 1)];

	barrier_var(word); /* or clang doubts its alignment, and loads it byte by byte */
	return *word;
}

/* The probed function's Nth argument, from 1. */
static __always_inline __u64 argument(const struct thread *t, __u32 number)
{
	return t->hit.arguments[(number - 1) % 8];
}

static __always_inline __u64 requested_size(const struct thread *t)
{
	__u64 size = argument(t, t->hit.probe.signature.size);

	if (!t->hit.probe.signature.count)
		return size;

	/* An overflow must not wrap to 0, which would make a failed reallocarray look like a free. */
	__u64 number = argument(t, t->hit.probe.signature.count);
	__u64 product = size * number;

	barrier_var(product); /* or clang calls a 128-bit multiplication, which BPF lacks */
	return number && product / number != size ? OVERFLOWED : product;
}

static __always_inline struct call *innermost_call(struct thread *t)
{
	return &t->calls[(t->pending - 1) % MAX_CALLS];
}

/* The current process's id as the tracer sees it, or 0. In process.bpf.c. */
__u32 current_pid(void);

/* Gives the current thread fresh state, if its image is being counted. In process.bpf.c. */
int thread_adopt(void);

/* NULL for a thread whose calls are not being counted. */
static __always_inline struct thread *current_thread(void)
{
	__u32 id = bpf_get_current_pid_tgid();
	struct thread *t = bpf_map_lookup_elem(&threads, &id);
	struct image *image = t ? image_by_id(t->image) : NULL;

	if (image && image->id == t->image && image->counting)
		return t;
	return thread_adopt() ? bpf_map_lookup_elem(&threads, &id) : NULL;
}
