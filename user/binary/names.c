#include "binary/names.h"

#include <libiberty/demangle.h>
#include <stdlib.h>
#include <string.h>

#define HASHED_BYTES 20

static char *readable(const char *symbol, int options)
{
	static const char *const suffixes[] = {
		"@", ".cold", ".part.", ".isra.", ".constprop.", ".lto_priv.", ".localalias", ".llvm.",
	};
	char *bare = g_strdup(symbol);

	for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
		char *suffix = strstr(bare, suffixes[i]);

		if (suffix && suffix != bare)
			*suffix = '\0';
	}

	char *demangled = cplus_demangle(bare, DMGL_AUTO | options);

	if (!demangled)
		return bare;
	g_free(bare);
	return demangled;
}

char *function_name(const char *symbol)
{
	return readable(symbol, DMGL_PARAMS | DMGL_ANSI);
}

guint symbol_hash(const void *symbol)
{
	guint hash = 0;

	for (const char *at = symbol; *at && at < (const char *)symbol + HASHED_BYTES; at++)
		hash = hash * 33 + *at;
	return hash;
}

bool symbol_enters(const char *symbol, const char *function)
{
	const char *scope_end = strrchr(function, ':');

	/* Demangling each symbol of a large library would take seconds. */
	if (!strstr(symbol, scope_end ? scope_end + 1 : function))
		return false;
	if (!strcmp(symbol, function))
		return true;
	if (strstr(symbol, ".cold") || strstr(symbol, ".part."))
		return false;

	g_autofree char *name = readable(symbol, DMGL_NO_OPTS);

	return !strcmp(name, function);
}
