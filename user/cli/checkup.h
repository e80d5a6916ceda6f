/* The lines that `doctor` prints, and its look at one process. */
#pragma once

#include "base/error.h"

enum grade {
	GRADE_OK,
	GRADE_NOTE, /* tracing works, with a loss */
	GRADE_FAIL,
};

/* Prints one line. Returns false for GRADE_FAIL. */
bool checkup_line(enum grade grade, const char *subject, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Needs no BPF, and no rights but those to read the process. Returns whether its heap can be traced. */
bool checkup_process(int pid);
