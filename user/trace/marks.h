/* The functions that --mark-on and --mark-after name. Each has the bit of its position in the array. */
#pragma once

#include "trace/modules.h"

struct mark {
	char *symbol;
	char *file;	       /* as typed, or NULL for any */
	struct module *module; /* the file, where it could be opened before the target loads it */
	bool after;
	bool found;
	bool fired;	    /* the collector's */
	const char *source; /* of its markers; interned */
};

/* From the options' [FILE:]SYMBOL values. Either list may be NULL. */
GArray *marks_parse(char **on, char **after, GError **error);

bool marks_open_files(GArray *marks, struct modules *modules, GError **error);
bool mark_applies_to(const struct mark *mark, const struct module *module);

/* Adds the files that were opened. Probes go by file, so those can be armed before the target loads them. */
void marks_add_modules(const GArray *marks, GPtrArray *modules);

/* Fails on the first whose symbol was not found. With `opened_only`, just those whose file has been read. */
bool marks_check_found(const GArray *marks, bool opened_only, GError **error);
