/* Finds the FDE that covers an address, in .eh_frame. Compiled for BPF and for the host. */
#pragma once

#include "cfi_reader.h"

#define CFI_MAX_RECORDS (1 << 20)
#define CFI_MAX_AUGMENTATION 6

static long cfi_bisect(__u32 index, struct cfi_ref *ref)
{
	struct cfi *c = ref->cfi;
	__u64 middle = (c->low + c->high) / 2;

	if (middle == c->low)
		return 1;
	c->at = c->record + middle * 8;
	if (c->eh_frame_hdr + (__s32)cfi_fixed(c, 4) <= c->pc)
		c->low = middle;
	else
		c->high = middle;
	return c->failed != 0;
}

/* Narrows the records to search to the one that the header's sorted table points to. */
CFI_INLINE void cfi_search_table(struct cfi_ref *ref)
{
	struct cfi *c = ref->cfi;

	c->at = c->eh_frame_hdr;

	__u32 header = cfi_fixed(c, 4);

	if ((__u8)header != 1 || header >> 24 != (EH_DATA_RELATIVE | EH_SIGNED | EH_DATA4))
		return;
	cfi_pointer(c, header >> 8);
	c->low = 0;
	c->high = cfi_pointer(c, header >> 16);
	if (!c->high)
		return;
	c->record = c->at;
	cfi_loop(32, cfi_bisect, ref);
	c->at = c->record + c->low * 8 + 4;
	c->record = c->eh_frame_hdr + (__s32)cfi_fixed(c, 4);
	c->records_end = c->record + 1;
}

CFI_INLINE void cfi_parse_cie(struct cfi *c)
{
	c->cie_end = cfi_fixed(c, 4);
	c->cie_end += c->at;
	c->at += 4;

	__u8 version = cfi_byte(c);
	__u64 letters = 0;

	for (int i = 0;; i++) {
		__u64 letter = cfi_byte(c);

		if (!letter)
			break;
		if (i == CFI_MAX_AUGMENTATION) {
			c->failed = 1;
			return;
		}
		letters |= letter << 8 * i;
	}
	c->code_alignment = cfi_uleb(c);
	c->data_alignment = cfi_sleb(c);
	cfi_uleb(c); /* the return address's column */
	c->encoding = EH_ABSOLUTE;
	c->signal = 0;
	c->augmented = (__u8)letters == 'z';
	if ((version != 1 && version != 3) || (letters && !c->augmented))
		c->failed = 1;
	c->cie_program = c->augmented ? cfi_uleb(c) : 0;
	c->cie_program += c->at;
	c->letters = letters;
}

static long cfi_parse_letter(__u32 index, struct cfi_ref *ref)
{
	struct cfi *c = ref->cfi;

	c->letters >>= 8;
	switch ((__u8)c->letters) {
	case 'R':
		c->encoding = cfi_byte(c);
		return 0;
	case 'P':
		cfi_fixed(c, (cfi_byte(c) & 0x07) == EH_DATA4 ? 4 : 8);
		return 0;
	case 'L':
		c->at++;
		return 0;
	case 'S':
		c->signal = 1;
		return 0;
	default:
		return 1;
	}
}

static long cfi_try_record(__u32 index, struct cfi_ref *ref)
{
	struct cfi *c = ref->cfi;

	if (c->record >= c->records_end)
		return 1;
	c->at = c->record;

	__u32 length = cfi_fixed(c, 4);
	__u32 back = cfi_fixed(c, 4);

	if (!length || length == 0xffffffff)
		return 1;
	c->fde_program = c->at;
	c->fde_end = c->record += 4 + (__u64)length;
	if (!back) /* a CIE */
		return 0;
	c->at -= 4 + (__u64)back;
	cfi_parse_cie(c);
	cfi_loop(CFI_MAX_AUGMENTATION, cfi_parse_letter, ref);

	c->at = c->fde_program;
	c->start = cfi_pointer(c, c->encoding);
	c->size = cfi_pointer(c, c->encoding & 0x0f);
	c->fde_program = c->augmented ? cfi_uleb(c) : 0;
	c->fde_program += c->at;
	c->found = c->pc - c->start < c->size;
	return c->found || c->failed;
}

/* On success `start` and `size` are set. Otherwise `failed` tells bad data from the lack of an FDE. */
CFI_INLINE int cfi_find(struct cfi *c)
{
	struct cfi_ref ref = { c };

	c->failed = c->found = 0;
	c->buffer_at = 1;
	c->record = c->eh_frame;
	c->records_end = c->eh_frame_end;
	if (c->eh_frame_hdr)
		cfi_search_table(&ref);
	cfi_loop(CFI_MAX_RECORDS, cfi_try_record, &ref);
	return c->found && !c->failed;
}
