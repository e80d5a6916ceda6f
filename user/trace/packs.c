#include "trace/packs.h"

#include <glib.h>
#include <string.h>

/* clang-format off */
const struct pack_function pack_functions[] = {
	{ "malloc",         ACTION_ALLOCATE, { .size = 1 } },
	{ "calloc",         ACTION_ALLOCATE, { .count = 1, .size = 2 } },
	{ "realloc",        ACTION_ALLOCATE, { .pointer = 1, .size = 2 } },
	{ "reallocarray",   ACTION_ALLOCATE, { .pointer = 1, .count = 2, .size = 3 } },
	{ "posix_memalign", ACTION_ALLOCATE, { .out = 1, .size = 3 } },
	{ "aligned_alloc",  ACTION_ALLOCATE, { .size = 2 } },
	{ "memalign",       ACTION_ALLOCATE, { .size = 2 } },
	{ "valloc",         ACTION_ALLOCATE, { .size = 1 } },
	{ "pvalloc",        ACTION_ALLOCATE, { .size = 1 } },
	{ "free",           ACTION_FREE,     { .pointer = 1 } },

	{ "mmap",            ACTION_MMAP },
	{ "mmap64",          ACTION_MMAP },
	{ "munmap",          ACTION_MUNMAP },
	{ "mremap",          ACTION_MREMAP },
	{ "setenv",          ACTION_SETENV },
	{ "exit",            ACTION_END },
	{ "Py_FinalizeEx",   ACTION_END },
	{ "_dl_debug_state", ACTION_LOADER },

	{ "TF_NewSession",                ACTION_MAKE_HANDLE, { 0 },            "TF_Session" },
	{ "TF_LoadSessionFromSavedModel", ACTION_MAKE_HANDLE, { 0 },            "TF_Session" },
	{ "TF_DeleteSession",             ACTION_END_HANDLE,  { .pointer = 1 }, "TF_Session" },
	{ "TF_NewGraph",                  ACTION_MAKE_HANDLE, { 0 },            "TF_Graph" },
	{ "TF_DeleteGraph",               ACTION_END_HANDLE,  { .pointer = 1 }, "TF_Graph" },
	{ NULL },
};
/* clang-format on */

const char *const pack_foreign_allocator_signs[] = { "mallocx", "je_mallocx", "tc_new", "mi_new", "__asan_init", NULL };

const char *pack_ender(const char *handle)
{
	const struct pack_function *function = pack_functions;

	while (function->name && (function->action != ACTION_END_HANDLE || strcmp(function->handle, handle) != 0))
		function++;
	return function->name;
}

bool pack_cannot_throw(const char *name)
{
	/* The loader picks these by processor, so they have no fixed code whose exits could be probed. */
	static const char *const leaves[] = { "memcpy", "memmove", "memset", "strcpy", "strlen", "strcmp", NULL };

	for (const struct pack_function *function = pack_functions; function->name; function++)
		if (!strcmp(function->name, name))
			return function->action == ACTION_ALLOCATE || function->action == ACTION_FREE;
	/* Every form of operator delete. */
	return g_str_has_prefix(name, "_ZdlPv") || g_str_has_prefix(name, "_ZdaPv") || g_strv_contains(leaves, name);
}
