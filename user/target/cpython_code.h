/* Decodes the parts of a code object. They come from the target, so any bytes must do. */
#pragma once

#include <stdint.h>

#include "base/cleanup.h"
#include "shared_python.h"

/* UTF-8, from a str's characters of 1, 2 or 4 bytes. What Python escaped from a path becomes those bytes again. */
char *cpython_string(const uint8_t *characters, size_t size, unsigned width);

struct line_table {
	const uint8_t *bytes;
	size_t size;
	enum line_format format;
	int first_line;
};

/* The line of the instruction at this offset, or 0 if it has none. A negative offset is before the first. */
int cpython_line(const struct line_table *table, int32_t offset);
