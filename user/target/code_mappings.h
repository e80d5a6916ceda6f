/* Where a process has mapped the code of files. It may end at any moment, and then there is none. */
#pragma once

#include <stdint.h>

#include "base/cleanup.h"

struct proc_mapping {
	uint64_t start, end, file_offset, inode;
	char link[64]; /* opens the file even if it was deleted, or is in a container */
};

/* An array of struct proc_mapping, by address. */
GArray *proc_code_mappings(int pid);
