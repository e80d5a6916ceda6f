/* The BPF programs' reader of .eh_frame, run on a file. */
#pragma once

#include "binary/elf_file.h"
#include "cfi_types.h"

/* The extent of the function, or the cold part of one, that holds an address. It needs no symbol. */
bool unwind_data_range(const struct elf_file *file, uint64_t address, struct code_range *range);

/* The rule that a stack walk would derive there. */
bool unwind_data_rule(const struct elf_file *file, uint64_t address, union cfi_rule *rule);
