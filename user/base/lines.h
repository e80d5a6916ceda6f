/* The small text files that users write, and the patterns in them. */
#pragma once

#include "base/cleanup.h"
#include "base/error.h"

struct line {
	char *text;  /* without the spaces around it */
	char *place; /* "FILE:NUMBER" */
};

/* An array of struct line, less blank lines and comments. Any kind of line end will do, and so will a BOM. */
GArray *lines_read(const char *path, GError **error);
GArray *lines_split(const char *whole, const char *path);

/*
 * Turns one of LeakSanitizer's patterns into a glob for glob_matches(). It matches anywhere in a text, `*` stands
 * for anything, and `^` and `$` tie it to the ends.
 */
char *pattern_to_glob(const char *pattern);

/* False for NULL. */
bool glob_matches(const char *glob, const char *text);
