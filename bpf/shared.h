/* The types that the BPF programs and user space both read. Fixed-width throughout. */
#pragma once

#include <linux/types.h>

#include "shared_packs.h"
#include "shared_python.h"

#define MAX_FRAMES 1280 /* keeps a thread's scratch within 16 KiB */
#define MAX_LABEL 1024
#define MAX_PHASE 11   /* pytest puts " (teardown)" or less after a test's id */
#define SHORT_LABEL 48 /* one that fits, with its NUL, takes only this much of the ring */
#define MAX_PATH 4096
#define MAX_NAME 256
#define MAX_ARGUMENTS 4096 /* bytes of a command line that a birth carries */
#define MAX_IMAGES 8192	   /* traced at one time */
#define MAX_PROBES 65536
#define MAX_MODULES 16384
#define MAX_SYMBOL_MARKERS 32
#define MAX_CODE_SEGMENTS 4
#define RANGES_PER_PAGE 32
#define MAX_CODE_PAGES 32 /* of one image; code past that is looked up in the kernel */

/* What a probed function does, as far as heapdelta cares. */
enum action {
	ACTION_NONE,
	ACTION_ALLOCATE,
	ACTION_FREE,
	ACTION_FREE_ALL, /* ends blocks that it does not name */
	ACTION_INTERNAL, /* an allocator gets memory for itself */
	ACTION_SAMPLED,	 /* the filter's sites */
	ACTION_SAMPLE_MOVING,
	ACTION_SAMPLE_FREED,
	ACTION_MMAP,
	ACTION_MUNMAP,
	ACTION_MREMAP,
	ACTION_START_THREAD,
	ACTION_END_THREAD, /* the calling one */
	ACTION_SETENV,
	ACTION_UNSETENV,
	ACTION_MARK,	   /* heapdelta_mark() */
	ACTION_END,	   /* places the end marker */
	ACTION_LOADER,	   /* the set of loaded libraries changes */
	ACTION_CODE_FREED, /* CPython frees a code object */
};

/* Arguments count from 1, and 0 is none. */
struct signature {
	__u8 size;
	__u8 count;   /* multiplies the size */
	__u8 pointer; /* the block that the call ends */
	__u8 out;     /* where the block is stored, by a function that returns 0 for success */
	__u8 text;    /* the string that it copies, which gives the size */
	__u8 traits;
};

enum signature_trait {
	CALL_THROWS = 1,   /* so it never gets a return probe */
	CALL_IN_PLACE = 2, /* it returns the block's size, which is too small if it failed */
};

enum probe_flag {
	PROBE_EXIT = 1,		 /* a ret instruction */
	PROBE_DEPARTURE = 2,	 /* a jump that may leave the function for code with no exit probes */
	PROBE_IN_LIBRARY = 4,	 /* not in the main executable */
	PROBE_COPYING = 8,	 /* an exit that jumps to memset or its kin, which return their first argument */
	PROBE_LIST_POINTER = 16, /* r_debug leads to a pointer to the list, as in musl */
};

#define ANY_OWNER 0xffffffff /* of a link that processes share */

/* What a link hands its program. */
union cookie {
	struct {
		__u16 probe;	  /* its index */
		__u16 generation; /* rises with each link of a process, so that two on one instruction count once */
		__u32 owner;	  /* as in struct image, since a link may fire for a process that is not its own */
	};
	__u64 word;
};

/* All that happens at one probed instruction. */
struct probe {
	__u32 marks_on; /* one bit for each --mark-on and --mark-after */
	__u32 marks_after;
	__u32 stack_growth; /* bytes between the stack pointer here and the return address */
	__u32 module;	    /* the id of its file */
	__s32 r_debug;	    /* in the loader, how far from here its list of libraries is */
	struct signature signature;
	__u16 duty; /* 0 unless it is the entry of a pack's function */
	__u8 action;
	__u8 flags;
} __attribute__((aligned(8))); /* as the kernel spaces an array's values */

/* Every way to fall short. user/trace/warnings.c has the words for each. */
enum counter {
	COUNT_BLOCKS_FULL,
	COUNT_CHANGES_FULL,
	COUNT_RING_FULL,
	COUNT_NO_MEMORY,
	COUNT_MISSED_FREE,
	COUNT_TOO_LARGE,
	COUNT_CALLS_FULL,
	COUNT_LEADER_EXITED,
	COUNT_PROCESS_LOST,
	COUNT_LIBRARY_LOST,
	COUNT_MODULES_FULL,
	COUNT_FREE_ALL,
	COUNT_STACK_CUT,
	COUNT_PYTHON_UNREAD,
	COUNT_LABEL_CUT,
	COUNT_MARKER_LATE,
	COUNTERS,
};

/*
 * An image's clock holds its epoch above its live heap bytes. One atomic addition therefore both changes the
 * live bytes and tells on which side of each cut the change fell, and delta, kept and peak all describe the
 * same order of events. A cut (a marker, a mapping call, a pack's call) starts the next epoch.
 */
#define CLOCK_LIVE_BITS 44
#define CLOCK_LIVE_MASK ((1ull << CLOCK_LIVE_BITS) - 1)

enum fate { FATE_ALIVE, FATE_EXECED, FATE_DEAD };

/* One program image, in the slot id % MAX_IMAGES of an array that user space maps. A free slot is all zeros. */
struct image {
	__u64 clock;
	__u64 epochs; /* trails the clock, whose epoch has only 20 bits */
	__u64 walks, frames;
	__u64 departures;   /* awaited calls that may have returned unseen, and are not settled yet */
	__u64 loads;	    /* changes whenever code may have come or gone */
	__u64 ranges_loads; /* the code ranges hold while this equals `loads` */
	__u32 ranges;
	__u32 id;
	__u32 counting; /* from the start marker to the end marker */
	__u32 held;	/* the tracer can hold a thread, through ptrace */
	__u32 unheld_loads;
	__u32 owner;  /* of its links: the id of the process's first image, or 0 where they cover all processes */
	__u32 armed;  /* the links are in place, so the next program is counted from its exec */
	__u32 anchor; /* the thread that the links follow; 0 once it has exited */
	__u32 lender; /* after vfork, the image whose memory it runs in, and which counts its calls */
	__u32 fate;
	__u32 unfiltered; /* the allocator behind the filter is probed itself, so the filter's sites are ignored */
	__u32 loader_calls, loader_state;
	__u32 libraries;  /* how many of the loader's list have been reported */
	__u32 unreported; /* one could not be, and user space has not looked since */
	__u32 jit;	  /* sets its generated code apart from that of other images; 0 until a walk meets any */
	__u32 code_salt;  /* 0 unless the freeing of code objects is probed; it rises after any gap in that */
	__u64 counters[COUNTERS];
} __attribute__((aligned(64)));

struct moment {
	__u64 live; /* heap bytes */
	__u32 epoch;
	__u32 image;
};

/* Adds to the clock, and returns what it then reads. */
static inline __attribute__((always_inline)) struct moment clock_add(struct image *image, __u64 amount)
{
	__u64 clock = __sync_fetch_and_add(&image->clock, amount) + amount;
	__u64 near = *(volatile __u64 *)&image->epochs;
	__s64 ahead = (__s64)((clock & ~CLOCK_LIVE_MASK) - (near << CLOCK_LIVE_BITS)) >> CLOCK_LIVE_BITS;

	return (struct moment){ .live = clock & CLOCK_LIVE_MASK, .epoch = near + ahead, .image = image->id };
}

static inline __attribute__((always_inline)) struct moment clock_cut(struct image *image)
{
	__sync_fetch_and_add(&image->epochs, 1);
	return clock_add(image, 1ull << CLOCK_LIVE_BITS);
}

/* Why a thread has stopped. */
struct hold_note {
	__u32 signal;
	__u32 pid;
};

struct block_key {
	__u64 address;
	__u64 image;
};

struct block {
	__u64 size;
	__u64 stack;
	__u32 birth;  /* an epoch; never 0 */
	__u32 weight; /* how many blocks a sampled one stands for, and then `size` is theirs; 0 if it is exact */
};

#define BUCKET_SLOTS 8
#define SLOT_IMAGE_BITS 20

struct slot_value {
	__u64 stack;
	__u32 size, birth;
};

/* A key is an address above the low bits of an image's id, or 0 for a free slot. */
struct bucket {
	__u64 keys[BUCKET_SLOTS];
	struct slot_value slots[BUCKET_SLOTS];
};

/* What one stack's blocks, born in one epoch, did in that epoch or a later one. */
struct change_key {
	__u64 stack;
	__u32 image, sampled;
	__u32 epoch;
	__u32 birth;
};

struct change_value {
	__s64 bytes;
	__s64 blocks;
	__u64 peak; /* the most heap bytes live just after one of these allocations */
};

/* Which new processes get an image. */
enum following { FOLLOW_NONE, FOLLOW_CHILDREN, FOLLOW_ALL };

/* Globs for a process's name, as an automaton with one bit for each part. With no `first`, every name matches. */
struct name_filter {
	__u64 first, last, stars;
	__u64 accepts[256];
};

#define NAME_SIZE 16

static inline __attribute__((always_inline)) int name_matches(const struct name_filter *filter, const char *name)
{
	__u64 reached = filter->first;

	for (int i = 0; i < NAME_SIZE; i++) {
		reached |= (reached & filter->stars) << 1;
		if (!name[i])
			break;
		reached = (reached & filter->accepts[(__u8)name[i]]) << 1 | (reached & filter->stars);
	}
	return !filter->first || reached & filter->last;
}

/* State for the whole tracer, mapped by user space. */
struct control {
	__u64 side;	  /* which of the two maps of changes is being written */
	__u64 changes[2]; /* entries added to each */
	__u64 last_module;
	__u64 last_image; /* once each slot has been used, ids come from a queue of freed ones */
	__u64 last_jit, last_code;
	__u64 timeline_bytes; /* 0 without a timeline */
	__u64 lost_processes; /* with no parent's image to count them in */
	__u32 following;
	__u32 tracer_pid;
	__u32 filter;	   /* the module whose frames are left out of stacks, or 0 */
	__u32 has_spilled; /* the hash map of blocks has been used */
	struct name_filter names;
	__u8 is_allocator[MAX_MODULES]; /* by id, from FIRST_MODULE: all that it maps is its own */
	__u32 circles[MAX_MODULES];
};

/* How many programs on one CPU are writing to each side. */
struct writers {
	__u64 count[2];
};

/* Tells files apart in a way on which stat() and the kernel's inode agree, on overlayfs too. */
struct file_identity {
	__u64 size;
	__u64 mtime_s;
	__u32 mtime_ns;
	__u32 inode; /* the low half */
};

/* A file and its path from the process's root. That comes as names, last first, each ended by a NUL. */
struct file_record {
	struct file_identity identity;
	__u64 names_size;
	char names[MAX_PATH + MAX_NAME];
};

/* A mapping of a file's code, from /proc. */
struct code_mapping {
	__u64 start, end, file_offset;
	struct file_identity identity;
};

/* An image's mappings, by address, come in pages. */
struct code_page_key {
	__u32 image, page;
};

struct code_page {
	struct code_mapping ranges[RANGES_PER_PAGE];
};

struct code_segment {
	__u64 file_offset;
	__u64 size;
	__u64 address;
};

/* Where an ELF file keeps its code and its unwind data, as addresses before relocation. */
struct module_layout {
	__u64 id;
	__u64 eh_frame_hdr;
	__u64 eh_frame; /* with its size, only for a file without the header */
	__u64 eh_frame_size;
	struct code_segment segments[MAX_CODE_SEGMENTS];
};

/*
 * A frame is its module's id above an ELF address inside the call instruction. For code in no module it is
 * FRAME_JIT and the image's `jit`, above the plain address. Python frames are in shared_python.h.
 */
#define FRAME_ADDRESS_BITS 40
#define FIRST_MODULE (1ull << (56 - FRAME_ADDRESS_BITS))
#define FRAME_JIT (1ull << 63)
#define JIT_ADDRESS_BITS 47
#define MAX_JITS (1 << (63 - JIT_ADDRESS_BITS))
/* Except on the main thread, two frames inside the innermost carry the thread's name, 60 bits each. */
#define FRAME_THREAD (1ull << 61)
#define THREAD_NAME_BITS 60
#define FRAME_CUT 1 /* stands for the callers that a walk did not reach */

static inline __attribute__((always_inline)) __u64 frame_address(__u64 frame)
{
	return frame & ((1ull << FRAME_ADDRESS_BITS) - 1);
}

/* A stack is named by folding its frames, outermost first, from 0. Each step can be undone. */
static inline __attribute__((always_inline)) __u64 stack_push(__u64 caller, __u64 frame)
{
	__u64 mixed = (caller ^ frame) * 0x9e3779b97f4a7c15ull;

	return mixed ^ mixed >> 32;
}

static inline __attribute__((always_inline)) __u64 stack_pop(__u64 stack, __u64 frame)
{
	return (stack ^ stack >> 32) * 0xf1de83e19937733dull ^ frame;
}

/* Records in the ring. Each starts with its kind. */
enum event_kind {
	EVENT_STACK,
	EVENT_MODULE,
	EVENT_CODE,
	EVENT_CODE_PIECE,
	EVENT_NOTICE, /* nothing but the kind: an image has changed, and nothing holds it */
	EVENT_LOADED,
	EVENT_BIRTH,
	/* The rest are cuts. */
	EVENT_MARKER,
	EVENT_UNMAPPING, /* munmap or mremap is about to run */
	EVENT_MAPPING,	 /* mmap, munmap or mremap has returned */
	EVENT_PACK,
	EVENT_STEP, /* a block of the heap that is large enough for the timeline has come or gone */
	EVENT_THREAD_STARTED,
	EVENT_THREAD_ENDED,
};

/* The frames, innermost first, that lead from a stack already sent to a new one. */
struct stack_event {
	__u64 kind;
	__u64 stack;
	__u64 frames[MAX_FRAMES + 1];
};

/* A file that user space had not described. */
struct module_event {
	__u64 kind;
	__u64 id;
	struct file_record file;
};

/* A library joined the loader's list, and the thread was not held. */
struct loaded_event {
	__u64 kind;
	__u64 time_ns;
	__u32 pid, image;
	struct file_identity identity;
};

enum marker_source {
	SOURCE_START,
	SOURCE_END,
	SOURCE_ENV,
	SOURCE_HEADER,
	SOURCE_TIMER,
	SOURCE_SHELL,
	SOURCE_TESTS,
	SOURCE_SYMBOL, /* and up: one for each bit of marks_on and marks_after */
};

struct marker_details {
	__u64 time_ns;
	__s64 rss_bytes; /* -1 once the address space is gone */
	__u32 threads;
	__u32 source;
	__s64 file_bytes; /* the resident pages that are not private and anonymous */
};

enum answer { ANSWER_NO, ANSWER_YES, ANSWER_UNKNOWN };

struct mapping_details {
	__u64 stack;
	__u64 old_address, old_size; /* what munmap or mremap takes away */
	__u64 address, size;	     /* what mmap or mremap puts in place */
	__u64 call;		     /* the same in a call's two events */
	__u64 time_ns;
	__u8 failed;
	__u8 counted;	/* whether the new range is the program's own anonymous memory: an answer */
	__u8 keeps_old; /* MREMAP_DONTUNMAP */
};

struct step_details {
	__u64 stack, time_ns;
	__s64 bytes, live;
};

struct thread_details {
	__u64 stack, id;
};

struct cut_event {
	__u64 kind;
	struct moment moment; /* just after the cut */
	union {
		struct marker_details marker;
		struct mapping_details mapping;
		struct pack_details pack;
		struct step_details step;
		struct thread_details thread;
	};
};

struct label_event {
	struct cut_event cut;
	char label[];
};

/* An image that fork or exec made. */
struct birth_event {
	struct cut_event start; /* its epoch is 0 unless counting has begun */
	__u32 pid, parent_pid;
	__u32 origin, origin_pid; /* the image that forked or execed, or 0 */
	__u32 by_exec;
	__u32 by_anchor;	       /* the thread that execed was the leader, and the links followed it */
	struct file_record executable; /* the command line follows the last name */
	char room[MAX_ARGUMENTS];
};
