/* The BPF programs' interpreter of unwind data, against libdw's, at each rule of real libraries. */
#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <stdlib.h>

#include "binary/unwind_data.h"
#include "dwarf_registers.h"
#include "unit.h"

static enum cfi_base base_of(Dwarf_Word reg)
{
	return reg == DWARF_SP ? CFI_SP : reg == DWARF_BP ? CFI_BP : reg == DWARF_BX ? CFI_BX : CFI_UNKNOWN;
}

static void compare_cfa(const union cfi_rule *rule, Dwarf_Frame *frame)
{
	Dwarf_Op *ops;
	size_t count;

	assert_int_equal(dwarf_frame_cfa(frame, &ops, &count), 0);
	if (count == 1 && ops[0].atom == DW_OP_bregx) {
		assert_int_equal(rule->cfa_base, base_of(ops[0].number));
		assert_int_equal(rule->cfa_offset, ops[0].number2);
		assert_int_equal(rule->cfa_load, 0);
	} else if (count == 2 && ops[1].atom == DW_OP_deref) {
		assert_int_equal(rule->cfa_base, base_of(ops[0].atom - DW_OP_breg0));
		assert_int_equal(rule->cfa_offset, ops[0].number);
		assert_int_equal(rule->cfa_load, 1);
	} else {
		assert_int_equal(rule->cfa_base, CFI_UNKNOWN);
	}
}

static void compare_register(const union cfi_rule *rule, enum cfi_column column, Dwarf_Frame *frame, int reg)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	assert_int_equal(dwarf_frame_register(frame, reg, room, &ops, &count), 0);
	if (!count) {
		assert_true(rule->base[column] == CFI_UNCHANGED || rule->base[column] == CFI_UNDEFINED);
	} else if (ops == room && ops[0].atom == DW_OP_call_frame_cfa && ops[count - 1].atom != DW_OP_stack_value) {
		assert_int_equal(rule->base[column], CFI_CFA);
		assert_int_equal(rule->offset[column], count > 1 ? ops[1].number : 0);
	} else if (ops[count - 1].atom >= DW_OP_breg0 && ops[count - 1].atom <= DW_OP_breg31) {
		assert_int_equal(rule->base[column], base_of(ops[count - 1].atom - DW_OP_breg0));
		if (rule->base[column] != CFI_UNKNOWN)
			assert_int_equal(rule->offset[column], ops[count - 1].number);
	} else {
		assert_int_equal(rule->base[column], CFI_UNKNOWN);
	}
}

static void compare_library_of(void *function)
{
	Dl_info library;

	assert_true(dladdr(function, &library));

	auto_fd fd = open(library.dli_fname, O_RDONLY);
	g_autoptr(elf_file) file = elf_file_open(fd);
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	Dwarf_CFI *reference = dwarf_getcfi_elf(elf);
	struct code_segment code = elf_file_layout(file).segments[0];
	int compared = 0;

	for (Dwarf_Addr at = code.address, end; at < code.address + code.size; at = end) {
		g_autofree Dwarf_Frame *frame = NULL;
		union cfi_rule rule;
		bool covered = !dwarf_cfi_addrframe(reference, at, &frame), signal;

		end = at + 1;
		assert_int_equal(unwind_data_rule(file, at, &rule), covered);
		if (!covered)
			continue;
		dwarf_frame_info(frame, NULL, &end, &signal);
		assert_int_equal(rule.flags == CFI_SIGNAL, signal);
		compare_cfa(&rule, frame);
		compare_register(&rule, CFI_COLUMN_RA, frame, DWARF_RA);
		compare_register(&rule, CFI_COLUMN_BP, frame, DWARF_BP);
		compare_register(&rule, CFI_COLUMN_BX, frame, DWARF_BX);
		compared++;
	}
	assert_true(compared > 10000);
	dwarf_cfi_end(reference);
	elf_end(elf);
}

static void every_rule_of_libc_agrees(void **state)
{
	compare_library_of(dlsym(RTLD_NEXT, "qsort"));
}

static void every_rule_of_glib_agrees(void **state)
{
	compare_library_of(dlsym(RTLD_NEXT, "g_free"));
}

static void every_rule_of_libstdcxx_agrees(void **state)
{
	compare_library_of(dlsym(dlopen("libstdc++.so.6", RTLD_LAZY), "_Znwm"));
}

TESTS(TEST(every_rule_of_libc_agrees), TEST(every_rule_of_glib_agrees), TEST(every_rule_of_libstdcxx_agrees))
