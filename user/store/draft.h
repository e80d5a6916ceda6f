/* A new capture's files: private, under passing names until they are put in place, and tied to their folder. */
#pragma once

#include <sys/types.h>

#include "store/database.h"

struct draft {
	struct capture_files files;
	int folder;
	char *name;
	char *database_name, *journal_name; /* as they are now */
};

/* These two return 0 or an errno. An owner of -1 is the current user. */
int draft_create(struct draft *draft, const char *path, uid_t owner, gid_t group);
int draft_publish(struct draft *draft);

/* Whether the capture's name still leads to it. */
bool draft_is_in_place(const struct draft *draft);

/* Leaves only a capture that was published, with its journal if that is needed. */
void draft_clear(struct draft *draft);
