/* The file of --rules: a line for each option, and sections with the limits of some tests. */
#pragma once

#include "cli/gate.h"

/* Sets the gate's rules, and fills in what the command line left open. */
bool rules_file_read(const char *path, struct gate *gate, struct view_options *view, GError **error);
