/* The tracer writes these into the filter's file, since the first malloc comes before the environment is readable. */
#pragma once

#include <stdint.h>

#define FILTER_MAGIC "heapdelta filter"

struct filter_settings {
	char magic[sizeof(FILTER_MAGIC) - 1];
	uint64_t rate;
};
