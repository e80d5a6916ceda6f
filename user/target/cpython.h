/* Recognises CPython in a program or library, stripped or not. */
#pragma once

#include "binary/elf_file.h"
#include "target/cpython_layouts.h"

#define PYTHON_REMEDY "use a usual build of 3." G_STRINGIFY(OLDEST_PYTHON) " to 3." G_STRINGIFY(NEWEST_PYTHON)

struct cpython {
	char name[48];		   /* for people: "CPython 3.12" */
	bool is_known;		   /* its frames can be read; otherwise the build is empty */
	struct python_build build; /* as the BPF programs take it */
};

/* NULL if the file does not hold it. */
struct cpython *cpython_find(const struct elf_file *file);
