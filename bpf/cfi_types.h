/* The state and the result of the call-frame interpreter in cfi.h. */
#pragma once

#include <linux/types.h>

#define CFI_BUFFER 128
#define CFI_REMEMBERED 8

/* What an offset is measured from. */
enum cfi_base { CFI_UNCHANGED, CFI_CFA, CFI_SP, CFI_BP, CFI_BX, CFI_UNDEFINED, CFI_UNKNOWN };

/* The caller's registers that a rule recovers. */
enum cfi_column { CFI_COLUMN_RA, CFI_COLUMN_BP, CFI_COLUMN_BX, CFI_COLUMNS };

enum cfi_flag {
	CFI_SIGNAL = 1,	 /* the caller was interrupted, and did not call */
	CFI_GUESSED = 2, /* the code has no unwind data, and is taken to keep a frame pointer */
	CFI_PLAIN = 4,	 /* the walk's fast loop can apply it */
	CFI_PYTHON = 8,	 /* it is in CPython's loop, so Python frames follow */
};

/* How to get from one instruction to its caller's registers. */
union cfi_rule {
	struct {
		__s32 cfa_offset;
		__s16 offset[CFI_COLUMNS];
		__u8 base[CFI_COLUMNS];
		__u8 cfa_base;
		__u8 cfa_load; /* unless 0, the CFA is the word stored at that place, plus cfa_load - 1 */
		__u8 flags;
	};
	__u64 words[2];
};

struct cfi {
	/* The question. Without a header, the section is searched from end to end. */
	__u64 pc;
	__u64 eh_frame_hdr;
	__u64 eh_frame, eh_frame_end;
	void *source; /* for cfi_read() */

	/* The answers. */
	__u64 start, size; /* of the code that the FDE covers */
	union cfi_rule rule;

	__u64 at, end, record, records_end, low, high, letters;
	__u64 cie_program, cie_end, fde_program, fde_end;
	__u64 location, code_alignment;
	__s64 data_alignment;
	union cfi_rule initial, remembered[CFI_REMEMBERED];
	__u32 depth;
	__u8 encoding, augmented, signal, found, failed;
	__u64 buffer_at;
	__u8 buffer[CFI_BUFFER];
};
