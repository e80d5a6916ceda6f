/* Tells by its path whose code a Python frame runs. */
#pragma once

#include "model/stack.h"

enum python_file {
	PYTHON_NONE, /* a native frame */
	PYTHON_OWN,
	PYTHON_STANDARD, /* or written by a library, such as a dataclass's methods */
	PYTHON_PACKAGE,
	PYTHON_INSTRUMENT, /* heapdelta's own package */
	PYTHON_RUNNER,	   /* pytest, and what it runs on */
	PYTHON_TEXT,	   /* no file, but a string: it belongs to whoever runs it */
	PYTHON_PROGRAM,	   /* in a bin folder, and so perhaps only a package's launcher */
};

enum python_file python_file_of(const struct frame *frame);

/* Whether a package's file was installed together with that program. */
bool python_is_installed_with(const char *program, const char *file);
