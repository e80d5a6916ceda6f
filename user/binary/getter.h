/* Learns where an object keeps a field from the code of a function that only returns it. */
#pragma once

#include "binary/elf_file.h"

/* From the first argument to the result. False unless the function is nothing but such loads. */
bool getter_read(const struct elf_file *file, uint64_t function, struct getter_path *path);
