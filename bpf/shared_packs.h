/* Probe packs, as the BPF programs read them. Part of shared.h. */
#pragma once

#include <linux/types.h>

#define MAX_PACK_ARGUMENTS 12
#define REGISTER_ARGUMENTS 6 /* the rest follow the return address */
#define MAX_ROWS 4096	     /* in all packs: a row is one function in one role */
#define MAX_DUTIES 8192	     /* probed functions, in all files */
#define MAX_ROLES 6	     /* of one function */
#define MAX_CIRCLES 32
#define MAX_PATH_STEPS 6
#define MAX_HANDLES_AT_ONCE 65536
#define DELETED_HANDLES 65536 /* how many are remembered, so that their misuse can be told */

enum role_kind {
	ROLE_ALLOCATE,
	ROLE_RESIZE,
	ROLE_FREE,
	ROLE_RESET,
	ROLE_NAME,
	ROLE_SELECT,
	ROLE_PUSH,
	ROLE_POP,
	ROLE_OP,
	ROLE_MAKE,
	ROLE_LEND,
	ROLE_END,
	ROLE_CLOSE,
	ROLE_USE,
	ROLE_INSIDE, /* needs no probe */
	ROLE_KINDS,
};

enum field {
	FIELD_GIVEN, /* a block or handle that is there as the call begins */
	FIELD_MADE,  /* and one that it hands back */
	FIELD_SIZE,
	FIELD_COUNT, /* multiplies the size, or is the length of an array of handles */
	FIELD_INSTANCE,
	FIELD_NUMBER,
	FIELD_TEXT,
	FIELD_WHEN,
	FIELDS,
};

#define OPERAND_RESULT (MAX_PACK_ARGUMENTS + 1)

struct operand {
	__u8 source; /* an argument from 1, the result, or 0 for none */
	__u8 loads;  /* the value is in memory, at the source and the offset */
	__u8 narrow; /* it has 32 bits */
	__u32 offset;
};

/* A circle is a set of files, and has one bit. */
struct role {
	struct operand fields[FIELDS];
	__u64 least, spread; /* the call succeeded if FIELD_WHEN, less the first, is at most the second */
	__u32 internal, unchecked;
	__u16 section; /* its pool or handle type */
	__u8 kind;
	__u8 at_exit; /* there is work to do as the call returns */
};

/* What a getter does to its argument: loads, each masked, and then an addition. */
struct getter_path {
	struct {
		__s32 offset, mask;
	} steps[MAX_PATH_STEPS];
	__s32 offset;
	__u32 length;
};

/* All that the packs say of one function in one file. */
struct duty {
	struct getter_path getter;
	__u16 rows[MAX_ROLES];
	__u8 count;
	__u8 has_circles, reads_stack, is_awaited;
	__u8 passes_on; /* it may end by jumping to another function */
	__u8 is_blind;	/* its exits could not be found */
} __attribute__((aligned(8)));

enum pack_flag {
	PACK_AT_EXIT = 1,
	PACK_FAILED = 2,
	PACK_UNSEEN = 4,  /* the call returned where no probe saw it */
	PACK_SUSPECT = 8, /* the handle was deleted, and nothing has been made at its address since */
	PACK_NESTED = 16, /* the library made the call for itself. User space finds that from the stack. */
};

/* One role's part in a call. The event's label, if any, is an op's or an instance's name. */
struct pack_details {
	__u64 stack; /* 0 where none is needed */
	__u64 given, made, size, instance;
	__u64 time_ns;
	__u32 began; /* the epoch in which the call was entered */
	__u32 thread, number;
	__u16 row, duty;
	__u8 flags;
};
