#include "binary/unwind_data.h"

#include <string.h>

static int cfi_read(const struct cfi *cfi, uint8_t *to, size_t size, uint64_t address)
{
	bool any = false;

	/* In a process the whole page is there. Here a segment can begin or end inside the buffer. */
	for (size_t done = 0; done < size;) {
		size_t available;
		const uint8_t *bytes = elf_file_bytes(cfi->source, address + done, &available);

		if (bytes) {
			memcpy(to + done, bytes, MIN(available, size - done));
			done += available;
			any = true;
		} else {
			to[done++] = 0;
		}
	}
	return !any;
}

#define cfi_loop(limit, callback, context)                                         \
	for (__u32 turn = 0; turn < (limit) && !callback(turn, context); turn++) { \
	}
#define CFI_FUNCTION static
#include "cfi.h"

static bool find(const struct elf_file *file, uint64_t address, struct cfi *cfi)
{
	struct module_layout layout = elf_file_layout(file);

	*cfi = (struct cfi){
		.pc = address,
		.eh_frame_hdr = layout.eh_frame_hdr,
		.eh_frame = layout.eh_frame,
		.eh_frame_end = layout.eh_frame + layout.eh_frame_size,
		.source = (void *)file,
	};
	return cfi_find(cfi);
}

bool unwind_data_range(const struct elf_file *file, uint64_t address, struct code_range *range)
{
	struct cfi cfi;

	if (!find(file, address, &cfi))
		return false;
	*range = (struct code_range){ cfi.start, cfi.size };
	return true;
}

bool unwind_data_rule(const struct elf_file *file, uint64_t address, union cfi_rule *rule)
{
	struct cfi cfi;

	if (!find(file, address, &cfi) || !cfi_derive(&cfi))
		return false;
	*rule = cfi.rule;
	return true;
}
