#include <string.h>

#include "binary/getter.h"
#include "binary/instruction.h"
#include "binary/probe_site.h"
#include "binary/unwind_data.h"
#include "fuzz.h"
#include "machine.h"
#include "target/cpython.h"
#include "target/debug_files.h"
#include "trace/hook_search.h"

#define BASE 0x1000

/* A file whose one segment has these bytes at BASE, where its header of unwind data is too. */
static struct elf_file *wrap(const uint8_t *data, size_t size)
{
	struct {
		Elf64_Ehdr header;
		Elf64_Phdr segments[2];
	} start = { { { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
		      ET_DYN,
		      ELF_MACHINE,
		      EV_CURRENT,
		      .e_phoff = sizeof(Elf64_Ehdr),
		      .e_phentsize = sizeof(Elf64_Phdr),
		      2 },
		    { { PT_LOAD, PF_X, sizeof(start), BASE, .p_filesz = size },
		      { PT_GNU_EH_FRAME, .p_vaddr = BASE } } };
	g_autoptr(GByteArray) bytes = g_byte_array_append(g_byte_array_new(), (uint8_t *)&start, sizeof(start));

	g_byte_array_append(bytes, data, size);
	return elf_file_open(file_with(bytes->data, bytes->len));
}

void fuzz_cfi(const uint8_t *data, size_t size)
{
	g_autoptr(elf_file) file = wrap(data, size);
	struct code_range range;
	union cfi_rule rule;

	for (uint64_t address = BASE; address < 4 * BASE; address += 0x333) {
		bool is_covered = unwind_data_range(file, address, &range);

		g_assert(!is_covered || address - range.address < range.size);
		g_assert(!unwind_data_rule(file, address, &rule) || (is_covered && rule.cfa_base <= CFI_UNKNOWN));
	}
}

/* A probe in mid-instruction would crash the target. */
static void check_function(const struct elf_file *file, struct code_range code, const char *name)
{
	g_autoptr(code_flow) flow = code_flow_create(file, code, name);
	struct instruction instruction;
	struct probe_site site;

	for (int at_entry_depth = 0; at_entry_depth < 2; at_entry_depth++) {
		uint64_t at = code.address;

		if (!probe_site_choose(file, flow, at_entry_depth, &site))
			continue;
		while (instruction_at(file, at, &instruction) && at != site.address)
			at += instruction.length;
		g_assert(at == site.address && instruction.probeable && !(at_entry_depth && site.stack_growth));
	}
	array_for_each(struct function_exit, exit, flow->exits)
		g_assert(instruction_at(file, exit->address, &instruction) && (instruction.probeable || !flow->whole));
	g_array_unref(code_flow_parts(file, code));
	code_flow_skip_wrapper(file, code.address);
}

void fuzz_prologue(const uint8_t *data, size_t size)
{
	g_autoptr(elf_file) file = wrap(data, size);
	struct getter_path path;

	check_function(file, (struct code_range){ BASE, size / 2 + 1 }, NULL);
	g_assert(!getter_read(file, BASE, &path) || path.length <= MAX_PATH_STEPS);
}

void fuzz_elf(const uint8_t *data, size_t size)
{
	int files[SYMBOL_FILES] = { file_with(data, size) };
	g_autoptr(elf_file) file = elf_file_open(files[SYMBOL_FILE_CODE]);

	if (!file)
		return;

	g_autoptr(GArray) hooks_found = hook_search(file);
	g_autoptr(GArray) marks = elf_file_mark_sites(file);

	array_for_each(struct hook_match, match, hooks_found)
		check_function(file, (struct code_range){ match->symbol.st_value, match->symbol.st_size }, match->name);
	array_for_each(uint64_t, address, marks)
		g_assert(!probe_site_is_mark(file, *address) || data[elf_file_offset(file, *address)] == NOP_OPCODE);
	hook_allocator_name(file, hooks_found);
	hook_bypasses_filter(file);
	g_free(cpython_find(file));
	debug_files_find(&(struct viewpoint){ -1 }, "/lib.so", files);
	close_fd(&files[SYMBOL_FILE_DEBUG]);
	close_fd(&files[SYMBOL_FILE_SHARED]);
}
