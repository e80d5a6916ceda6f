/* Where each version of CPython keeps what a stack walk reads. A test compares every row with that version's headers.
 */
#pragma once

#include "shared_python.h"

#define OLDEST_PYTHON 9
#define NEWEST_PYTHON 14

/* By minor version, less the oldest. */
extern const struct python_layout cpython_layouts[NEWEST_PYTHON - OLDEST_PYTHON + 1];
