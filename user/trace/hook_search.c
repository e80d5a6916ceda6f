#include "trace/hook_search.h"

#include <string.h>

#include "binary/names.h"

#define MOST_PREFIXES 64
#define LONGEST_NAME 256

struct search {
	const struct elf_file *file;
	GArray *matches;
	GPtrArray *prefixes;
};

static const struct hook *row_named(const char *name)
{
	static GHashTable *rows;

	if (!rows) {
		rows = g_hash_table_new(symbol_hash, g_str_equal);
		for (const struct hook *function = hooks; function->name; function++)
			g_hash_table_insert(rows, (void *)function->name, (void *)function);
	}
	return g_hash_table_lookup(rows, name);
}

static void match_plain(const char *name, const GElf_Sym *symbol, void *data)
{
	struct search *search = data;

	if (!symbol_is_function(symbol))
		return;

	const struct hook *function = row_named(name);
	bool may_be_internal = GELF_ST_BIND(symbol->st_info) == STB_LOCAL && !elf_file_is_static(search->file);

	if (function && (!may_be_internal || function->place == PLACE_ANY))
		g_array_append_val(search->matches, ((struct hook_match){ function, name, *symbol }));
	else if (!function && search->prefixes->len < MOST_PREFIXES && !g_str_has_prefix(name, "_Z") &&
		 strnlen(name, LONGEST_NAME) < LONGEST_NAME && g_str_has_suffix(name, HOOK_PREFIX_SIGN))
		g_ptr_array_add(search->prefixes, g_strndup(name, strlen(name) - strlen(HOOK_PREFIX_SIGN)));
}

static void match_prefixed(const char *name, const GElf_Sym *symbol, void *data)
{
	struct search *search = data;

	for (guint i = 0; i < search->prefixes->len && symbol_is_function(symbol); i++) {
		const char *prefix = g_ptr_array_index(search->prefixes, i);
		const struct hook *function = g_str_has_prefix(name, prefix) ? row_named(name + strlen(prefix)) : NULL;

		if (function && (function->action == ACTION_ALLOCATE || function->action == ACTION_FREE ||
				 function->action == ACTION_INTERNAL))
			g_array_append_val(search->matches, ((struct hook_match){ function, name, *symbol }));
	}
}

/* What a library hides is a pool of its own, whose memory is counted where the library gets it. */
static void visit(struct search *search, symbol_visitor *match)
{
	elf_file_visit_symbols(search->file, SHT_DYNSYM, match, search);
	if (elf_file_is_executable(search->file))
		elf_file_visit_symbols(search->file, SHT_SYMTAB, match, search);
}

static bool has_row(const GArray *matches, const char *name)
{
	array_for_each(struct hook_match, match, matches)
		if (!strcmp(match->function->name, name))
			return true;
	return false;
}

GArray *hook_search(const struct elf_file *file)
{
	g_autoptr(GPtrArray) prefixes = g_ptr_array_new_with_free_func(g_free);
	struct search search = { file, array_new(sizeof(struct hook_match), NULL), prefixes };

	visit(&search, match_plain);
	if (prefixes->len)
		visit(&search, match_prefixed);

	bool has_allocator = hook_allocator_name(file, search.matches);

	for (guint i = search.matches->len; i-- > 0 && !has_allocator;)
		if (g_array_index(search.matches, struct hook_match, i).function->place == PLACE_WITH_ALLOCATOR)
			g_array_remove_index(search.matches, i);
	return search.matches;
}

const char *hook_allocator_name(const struct elf_file *file, const GArray *matches)
{
	if (has_row(matches, "mallocx"))
		return "jemalloc";
	if (has_row(matches, "tc_malloc"))
		return "tcmalloc";
	if (has_row(matches, "mi_malloc") || has_row(matches, "mi_heap_malloc"))
		return "mimalloc";
	if (!has_row(matches, "malloc"))
		return NULL;
	if (elf_file_export(file, "gnu_get_libc_version"))
		return "glibc";
	return elf_file_export(file, "_dl_debug_addr") ? "musl" : "malloc";
}

static void match_own_import(const char *name, const GElf_Sym *symbol, void *found)
{
	const struct hook *function = symbol->st_shndx == SHN_UNDEF ? row_named(name) : NULL;

	*(bool *)found |= function && function->place == PLACE_ANY;
}

bool hook_bypasses_filter(const struct elf_file *file)
{
	/* Some builds of mimalloc take strdup over as well. */
	bool found = elf_file_export(file, "mi_strdup") && elf_file_export(file, "strdup");

	elf_file_visit_symbols(file, SHT_DYNSYM, match_own_import, &found);
	return found;
}
