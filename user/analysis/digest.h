/* The little that a history needs of a capture, so that it never holds more than a few captures. */
#pragma once

#include "analysis/window.h"

/* The lines of one function. */
struct digest_part {
	const char *identity; /* interned, like the frame's strings */
	struct frame frame;
	int64_t kept_bytes, least_bytes; /* the second is the lower end of the 95 % interval */
};

/* A test, or with no id the rounds of a process that has no tests. */
struct digest_entry {
	const char *id; /* interned */
	bool is_first;
	int64_t kept_bytes, least_bytes;
	GArray *parts;
};

struct digest {
	char *path;
	bool complete;
	GArray *entries;
};

struct digest *digest_create(const char *path, const struct capture *capture, const GPtrArray *windows);
void digest_destroy(struct digest *digest);
