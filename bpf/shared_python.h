/* What the BPF programs and user space both know of CPython. */
#pragma once

#include <linux/types.h>

#define EVAL_PARTS 4
#define CODE_PIECE 256
#define MAX_CODE_PART (1 << 20)
#define MAX_CODE_NAME 16384 /* bytes of a function's or a file's */
#define MAX_CODES 262144    /* with different names or lines */

/* The same in every version. */
enum {
	PY_OBJECT_REFERENCES = 0,
	PY_OBJECT_TYPE = 8,
	PY_OBJECT_LENGTH = 16,
	PY_TYPE_INSTANCE_SIZE = 32,
	PY_TYPE_DEALLOC = 48,
	PY_BYTES_DATA = 32,
	PY_STRING_STATE = 32,
	PY_STATE_WIDTH_SHIFT = 2,
	PY_STATE_WIDTH_MASK = 7,
	PY_STATE_COMPACT = 1 << 5,
	PY_STATE_ASCII = 1 << 6,
	PY_OWNER_ENTRY = 3, /* and up */
	PY_STACK_CHUNK = 16384,
};

/* Which Python frames one call of the interpreter's loop is running. */
enum python_run {
	RUN_ONE_FRAME,
	RUN_TO_FLAG,  /* up to the first whose mark is set */
	RUN_TO_ENTRY, /* up to an entry frame, which is on the loop's own C stack and has no code */
};

enum line_format { LINES_BY_START, LINES_BY_LENGTH, LINES_WITH_COLUMNS };

/* One version's offsets, each named for its structure and then its field. */
struct python_layout {
	__u16 runtime_interpreters, interpreter_next, interpreter_threads;
	__u16 thread_next, thread_interpreter, thread_id, thread_frame;
	__u16 has_cframe, cframe_frame; /* the thread leads to its frame through a _PyCFrame */
	__u16 frame_code, frame_previous, frame_instruction, frame_mark, frame_size /* as far as it is read */;
	__u16 code_size, code_name, code_file, code_lines, code_first_line;
	__u16 code_bytecode, code_first_traceable; /* where the instruction is a pointer */
	__u16 instruction_unit;			   /* where it is an index: the bytes in one step */
	__u16 ascii_size, compact_size;
	__u16 run, line_format;
	__u16 has_qualified_names;
};

/* A file that holds CPython. The addresses are those in the file. */
struct python_build {
	struct {
		__u64 address, size;
	} eval[EVAL_PARTS]; /* the interpreter's loop, and its cold parts */
	__u64 runtime, code_dealloc;
	struct python_layout layout;
};

/* A Python frame is FRAME_PYTHON and its code's id, above a signed offset in the bytecode. The id 0 is unknown. */
#define FRAME_PYTHON (1ull << 62)
#define CODE_ID_SHIFT 32

enum code_part { CODE_NAME, CODE_FILE, CODE_LINES, CODE_PARTS };

/* A code object that was not seen before. Its parts follow in order, in pieces. */
struct code_event {
	__u64 kind;
	__u32 id;
	__s32 first_line;
	__u32 sizes[CODE_PARTS];
	__u8 widths[CODE_PARTS]; /* of a character */
	__u8 line_format;
	__u32 is_qualified;
	__u32 uid, gid, root_mount; /* of the process, for reading the source */
};

struct code_piece_event {
	__u64 kind;
	__u64 id;
	__u64 words[CODE_PIECE / 8];
};
