/* Runs an FDE's call-frame instructions up to one address. Compiled for BPF and for the host. */
#pragma once

#include "cfi_search.h"
#include "dwarf_registers.h"

#define CFI_MAX_INSTRUCTIONS (1 << 16)

enum cfi_opcode {
	CFA_NOP = 0x00,
	CFA_SET_LOC = 0x01,
	CFA_ADVANCE_LOC1 = 0x02,
	CFA_ADVANCE_LOC2 = 0x03,
	CFA_ADVANCE_LOC4 = 0x04,
	CFA_OFFSET_EXTENDED = 0x05,
	CFA_RESTORE_EXTENDED = 0x06,
	CFA_UNDEFINED = 0x07,
	CFA_SAME_VALUE = 0x08,
	CFA_REGISTER = 0x09,
	CFA_REMEMBER_STATE = 0x0a,
	CFA_RESTORE_STATE = 0x0b,
	CFA_DEF_CFA = 0x0c,
	CFA_DEF_CFA_REGISTER = 0x0d,
	CFA_DEF_CFA_OFFSET = 0x0e,
	CFA_DEF_CFA_EXPRESSION = 0x0f,
	CFA_EXPRESSION = 0x10,
	CFA_OFFSET_EXTENDED_SF = 0x11,
	CFA_DEF_CFA_SF = 0x12,
	CFA_DEF_CFA_OFFSET_SF = 0x13,
	CFA_VAL_OFFSET = 0x14,
	CFA_VAL_OFFSET_SF = 0x15,
	CFA_VAL_EXPRESSION = 0x16,
	CFA_GNU_ARGS_SIZE = 0x2e,
	/* These carry an operand in their low six bits. */
	CFA_ADVANCE_LOC = 0x40,
	CFA_OFFSET = 0x80,
	CFA_RESTORE = 0xc0,
};

enum { OP_DEREF = 0x06, OP_PLUS_UCONST = 0x23, OP_BREG0 = 0x70 };

CFI_INLINE __u8 cfi_base_of(__u64 reg)
{
	return reg == DWARF_SP ? CFI_SP : reg == DWARF_BP ? CFI_BP : reg == DWARF_BX ? CFI_BX : CFI_UNKNOWN;
}

/* Spelt out for each column, since the verifier wants constant offsets. */
#define CFI_FOR_COLUMN(reg, statement)                    \
	do {                                              \
		if ((reg) == DWARF_RA) {                  \
			const int column = CFI_COLUMN_RA; \
			statement;                        \
		} else if ((reg) == DWARF_BP) {           \
			const int column = CFI_COLUMN_BP; \
			statement;                        \
		} else if ((reg) == DWARF_BX) {           \
			const int column = CFI_COLUMN_BX; \
			statement;                        \
		}                                         \
	} while (0)

CFI_FUNCTION int cfi_set(struct cfi *c, __u64 reg, __u32 base, __s64 offset)
{
	if (!c)
		return 0;
	if (offset != (__s16)offset)
		base = CFI_UNKNOWN;
	CFI_FOR_COLUMN(reg, (c->rule.base[column] = base, c->rule.offset[column] = offset));
	return 0;
}

CFI_INLINE void cfi_restore(struct cfi *c, __u64 reg)
{
	CFI_FOR_COLUMN(reg, cfi_set(c, reg, c->initial.base[column], c->initial.offset[column]));
}

/* Knows "register + offset", then maybe a load, then maybe an addition: realigned and signal frames. */
CFI_INLINE void cfi_cfa_expression(struct cfi *c)
{
	__u64 end = cfi_uleb(c);

	end += c->at;
	c->rule.cfa_base = cfi_base_of(cfi_byte(c) - OP_BREG0);
	c->rule.cfa_load = 0;
	if (c->rule.cfa_base != CFI_UNKNOWN) {
		c->rule.cfa_offset = cfi_sleb(c);
		if (c->at < end) {
			__u64 rest = cfi_fixed(c, end - c->at);

			if (rest == OP_DEREF || (rest & ~0x7f0000ull) == (OP_DEREF | OP_PLUS_UCONST << 8))
				c->rule.cfa_load = 1 + (rest >> 16);
			else
				c->rule.cfa_base = CFI_UNKNOWN;
		}
	}
	if (c->at != end)
		c->rule.cfa_base = CFI_UNKNOWN;
	c->at = end;
}

/* Knows "register + offset". */
CFI_INLINE void cfi_register_expression(struct cfi *c)
{
	__u64 reg = cfi_uleb(c);
	__u64 end = cfi_uleb(c);

	end += c->at;

	__u8 base = cfi_base_of(cfi_byte(c) - OP_BREG0);
	__s64 offset = base == CFI_UNKNOWN ? 0 : cfi_sleb(c);

	cfi_set(c, reg, c->at == end ? base : CFI_UNKNOWN, offset);
	c->at = end;
}

CFI_INLINE void cfi_execute(struct cfi *c, __u8 opcode)
{
	__u64 operand = opcode & 0x3f;

	switch (opcode & 0xc0 ? opcode & 0xc0 : opcode) {
	case CFA_NOP:
		break;
	case CFA_SET_LOC:
		c->location = cfi_pointer(c, c->encoding);
		break;
	case CFA_ADVANCE_LOC1:
	case CFA_ADVANCE_LOC2:
	case CFA_ADVANCE_LOC4:
		operand = cfi_fixed(c, 1 << (opcode - CFA_ADVANCE_LOC1));
		/* fall through */
	case CFA_ADVANCE_LOC:
		c->location += operand * c->code_alignment;
		break;
	case CFA_OFFSET_EXTENDED:
	case CFA_OFFSET_EXTENDED_SF:
		operand = cfi_uleb(c);
		/* fall through */
	case CFA_OFFSET:
		cfi_set(c, operand, CFI_CFA, cfi_leb(c, opcode == CFA_OFFSET_EXTENDED_SF) * c->data_alignment);
		break;
	case CFA_RESTORE_EXTENDED:
		operand = cfi_uleb(c);
		/* fall through */
	case CFA_RESTORE:
		cfi_restore(c, operand);
		break;
	case CFA_UNDEFINED:
	case CFA_SAME_VALUE:
		cfi_set(c, cfi_uleb(c), opcode == CFA_UNDEFINED ? CFI_UNDEFINED : CFI_UNCHANGED, 0);
		break;
	case CFA_REGISTER:
	case CFA_VAL_OFFSET:
	case CFA_VAL_OFFSET_SF:
	case CFA_VAL_EXPRESSION:
		cfi_set(c, cfi_uleb(c), CFI_UNKNOWN, 0);
		operand = cfi_uleb(c);
		c->at += opcode == CFA_VAL_EXPRESSION ? operand : 0;
		break;
	case CFA_REMEMBER_STATE:
		c->failed |= c->depth >= CFI_REMEMBERED;
		c->remembered[c->depth++ % CFI_REMEMBERED] = c->rule;
		break;
	case CFA_RESTORE_STATE:
		c->failed |= !c->depth;
		c->rule = c->remembered[--c->depth % CFI_REMEMBERED];
		break;
	case CFA_DEF_CFA:
	case CFA_DEF_CFA_SF:
	case CFA_DEF_CFA_REGISTER:
		c->rule.cfa_base = cfi_base_of(cfi_uleb(c));
		c->rule.cfa_load = 0;
		if (opcode == CFA_DEF_CFA_REGISTER)
			break;
		/* fall through */
	case CFA_DEF_CFA_OFFSET:
	case CFA_DEF_CFA_OFFSET_SF:
		c->rule.cfa_offset = opcode >= CFA_DEF_CFA_SF ? cfi_sleb(c) * c->data_alignment : (__s64)cfi_uleb(c);
		break;
	case CFA_DEF_CFA_EXPRESSION:
		cfi_cfa_expression(c);
		break;
	case CFA_EXPRESSION:
		cfi_register_expression(c);
		break;
	case CFA_GNU_ARGS_SIZE:
		cfi_uleb(c);
		break;
	default:
		c->failed = 1;
	}
}

static long cfi_step(__u32 index, struct cfi_ref *ref)
{
	struct cfi *c = ref->cfi;

	if (c->failed || c->at >= c->end || c->location > c->pc)
		return 1;
	cfi_execute(c, cfi_byte(c));
	c->failed |= index == CFI_MAX_INSTRUCTIONS - 1;
	return 0;
}

/* After cfi_find(), leaves the rule for `pc` in `rule`. */
CFI_INLINE int cfi_derive(struct cfi *c)
{
	struct cfi_ref ref = { c };

	c->rule.words[0] = c->rule.words[1] = 0;
	c->rule.cfa_base = CFI_UNKNOWN;
	c->rule.flags = c->signal ? CFI_SIGNAL : 0;
	c->initial = c->rule;
	c->depth = 0;
	c->location = c->start;

	c->at = c->cie_program;
	c->end = c->cie_end;
	cfi_loop(CFI_MAX_INSTRUCTIONS, cfi_step, &ref);
	c->initial = c->rule;

	c->at = c->fde_program;
	c->end = c->fde_end;
	cfi_loop(CFI_MAX_INSTRUCTIONS, cfi_step, &ref);
	return !c->failed;
}
