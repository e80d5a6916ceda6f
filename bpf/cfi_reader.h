/*
 * Reads DWARF's encodings from memory that the target controls. A bad read sets `failed` and yields zeros.
 *
 * The including file provides, for BPF or for the host:
 *   cfi_read(cfi, to, size, address)   0 on success
 *   cfi_loop(limit, callback, context) as bpf_loop
 *   CFI_FUNCTION                       in BPF a global function, which the verifier checks once. It then
 *                                      knows nothing of the caller, hence the tests for NULL.
 */
#pragma once

#include "cfi_types.h"

#define CFI_INLINE static inline __attribute__((always_inline))

enum {
	EH_ABSOLUTE = 0x00,
	EH_DATA4 = 0x03,
	EH_DATA8 = 0x04,
	EH_SIGNED = 0x08,
	EH_PC_RELATIVE = 0x10,
	EH_DATA_RELATIVE = 0x30,
};

CFI_FUNCTION __u64 cfi_byte(struct cfi *c)
{
	if (!c)
		return 0;

	/* An aligned buffer never reaches into the next page, which may not be mapped. */
	__u64 base = c->at & ~(CFI_BUFFER - 1ull);

	if (base != c->buffer_at) {
		c->buffer_at = base;
		c->failed |= !!cfi_read(c, c->buffer, CFI_BUFFER, base);
	}
	return c->failed ? 0 : c->buffer[c->at++ & (CFI_BUFFER - 1)];
}

CFI_FUNCTION __u64 cfi_fixed(struct cfi *c, __u32 bytes)
{
	__u64 value = 0;

	for (__u32 i = 0; i < 8 && i < bytes; i++)
		value |= cfi_byte(c) << 8 * i;
	return value;
}

CFI_FUNCTION __u64 cfi_leb(struct cfi *c, __u32 is_signed)
{
	__u64 value = 0;

	if (!c)
		return 0;
	for (__u32 shift = 0; shift < 35; shift += 7) {
		__u64 byte = cfi_byte(c);

		value |= (byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return is_signed ? value - ((byte & 0x40) << 1 << shift) : value;
	}
	c->failed = 1;
	return 0;
}

#define cfi_uleb(c) cfi_leb(c, 0)
#define cfi_sleb(c) ((__s64)cfi_leb(c, 1))

CFI_INLINE __u64 cfi_pointer(struct cfi *c, __u8 encoding)
{
	__u64 base = (encoding & 0x70) == EH_PC_RELATIVE ? c->at : 0;

	switch (encoding & 0x0f) {
	case EH_DATA4:
		return base + cfi_fixed(c, 4);
	case EH_DATA4 | EH_SIGNED:
		return base + (__s32)cfi_fixed(c, 4);
	case EH_ABSOLUTE:
	case EH_DATA8:
	case EH_DATA8 | EH_SIGNED:
		return base + cfi_fixed(c, 8);
	default:
		c->failed = 1;
		return 0;
	}
}

/* A loop's context must be on the BPF stack. */
struct cfi_ref {
	struct cfi *cfi;
};
