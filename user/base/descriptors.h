/* The limit on open files. Some stay open for each process and library, and those must leave room for passing work. */
#pragma once

#include <stdbool.h>

#define FEWEST_DESCRIPTORS 192

/* Raises the limit as far as it goes, and returns whether that is enough to trace. */
bool descriptors_allow_many(void);

/* For one that is to stay open. Near the limit, it is closed, and the result is -1 with EMFILE. */
int descriptor_keep(int fd);

/* Whether that has ever happened, or too few are left now. */
bool descriptors_ran_out(void);
