/* The user behind sudo, and the way to call sudo for them. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

#define SUDO_FAILURE "cannot run sudo (%s): install it, or run heapdelta as root"

struct caller {
	bool through_sudo; /* otherwise the ids are -1 */
	uid_t uid;
	gid_t gid;
};

struct caller caller_find(void);

/* Takes on the caller's ids, groups, name and home, for good. Sets errno on failure. */
bool caller_become(const struct caller *caller);

/* sudo's command line for running this program with `argv`, and `option` (unless NULL) after the subcommand. */
GStrv sudo_command(char **argv, const char *option);

/* Becomes that command. It returns only if that fails. */
bool sudo_become(char **argv, GError **error);
