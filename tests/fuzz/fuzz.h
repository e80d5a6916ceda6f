/* Each parser takes any bytes. It must not crash, hang or leak, and what it gives must keep its header's promises. */
#pragma once

#include <stdint.h>
#include <stdlib.h>

#include "base/cleanup.h"

typedef void parser(const uint8_t *data, size_t size);

parser fuzz_cfi, fuzz_prologue, fuzz_elf;				     /* binaries.c */
parser fuzz_python_lines, fuzz_python_source, fuzz_perf_map;		     /* texts.c: a target's */
parser fuzz_pack, fuzz_suppressions, fuzz_rules, fuzz_sizes, fuzz_printable; /* texts.c: a user's */
parser fuzz_capture;

/* One file, which has these contents until the next call. */
int file_with(const void *data, size_t size);
const char *path_with(const void *data, size_t size);
