#include "trace/pack_search.h"

#include <string.h>

#include "binary/names.h"

/* A built-in pack's C++ function. */
struct scoped {
	const char *function;
	char start[128]; /* of its symbols */
	size_t start_size;
};

/* The rows of either the built-in packs or the user's. */
struct index {
	GHashTable *rows; /* from a function to the list of their numbers */
	GPtrArray *functions;
	GArray *scoped;
	uint32_t files; /* in which any is sought */
	bool everywhere;
};

struct pack_search {
	struct packs *packs;
	struct index built_in, users;
};

struct visit {
	struct packs *packs;
	const struct index *index;
	uint32_t circles;
	GArray *matches;
};

/* They are looked for in every file, too often to ask the namer. They name only plain namespaces and classes. */
static struct scoped scoped_create(const char *function)
{
	g_auto(GStrv) parts = g_strsplit(function, "::", -1);
	g_autoptr(GString) start = g_string_new("_ZN");
	struct scoped scoped = { function };

	for (char **part = parts; *part; part++) {
		if (part > parts && g_str_equal(part[0], part[-1])) /* a constructor */
			g_string_append_c(start, 'C');
		else
			g_string_append_printf(start, "%zu%s%s", strlen(*part), *part, part[1] ? "" : "E");
	}
	scoped.start_size = g_strlcpy(scoped.start, start->str, sizeof(scoped.start));
	return scoped;
}

static struct index index_create(const struct packs *packs, bool built_in)
{
	struct index index = { g_hash_table_new_full(symbol_hash, g_str_equal, NULL, (GDestroyNotify)g_array_unref),
			       g_ptr_array_new(), array_new(sizeof(struct scoped), NULL) };

	for (guint number = 0; number < packs->rows->len; number++) {
		const struct row *row = packs_row(packs, number);

		if (row->is_built_in != built_in)
			continue;
		if (!g_hash_table_contains(index.rows, row->function)) {
			g_hash_table_insert(index.rows, (void *)row->function, array_new(sizeof(guint), NULL));
			g_ptr_array_add(index.functions, (void *)row->function);
			if (built_in && strchr(row->function, ':')) {
				struct scoped scoped = scoped_create(row->function);

				g_array_append_val(index.scoped, scoped);
			}
		}
		g_array_append_val(g_hash_table_lookup(index.rows, row->function), number);
		index.files |= row->files;
		index.everywhere |= !row->files;
	}
	return index;
}

struct pack_search *pack_search_create(struct packs *packs)
{
	struct pack_search search = { packs, index_create(packs, true), index_create(packs, false) };

	return g_memdup2(&search, sizeof(search));
}

static void index_clear(struct index *index)
{
	g_hash_table_unref(index->rows);
	g_ptr_array_unref(index->functions);
	g_array_unref(index->scoped);
}

void pack_search_destroy(struct pack_search *search)
{
	index_clear(&search->built_in);
	index_clear(&search->users);
	g_free(search);
}

static void add_matches(const struct visit *visit, const char *function, const char *name, struct code_range code)
{
	const GArray *numbers = g_hash_table_lookup(visit->index->rows, function);

	for (guint i = 0; numbers && i < numbers->len; i++) {
		guint number = g_array_index(numbers, guint, i);
		struct row *row = packs_row(visit->packs, number);

		if (row->files && !(row->files & visit->circles))
			continue;
		row->is_found = true;
		g_array_append_val(
			visit->matches,
			((struct pack_match){ number, g_strndup(name, strnlen(name, LONGEST_SYMBOL)), code }));
	}
}

/* It has a dot in its name, and may take other arguments. */
static bool is_clone(const char *name)
{
	return name[strcspn(name, ".@")] == '.';
}

static void match_symbol(const char *name, const GElf_Sym *symbol, void *data)
{
	const struct visit *visit = data;
	struct code_range code = { symbol->st_value, symbol->st_size };

	if (!symbol_is_function(symbol))
		return;
	add_matches(visit, name, name, code);
	if (name[0] != '_' || name[1] != 'Z')
		return;
	array_for_each(struct scoped, scoped, visit->index->scoped)
		if (!strncmp(name, scoped->start, scoped->start_size) && !is_clone(name))
			add_matches(visit, scoped->function, name, code);
}

static bool match_users(struct visit *visit, struct naming *naming, struct module *module)
{
	const GPtrArray *functions = visit->index->functions;
	g_autoptr(GArray) all = naming_find(naming, module, functions);

	if (!all)
		return false;
	elf_file_visit_symbols(module->elf, SHT_DYNSYM, match_symbol, visit);
	array_for_each(struct found_function, found, all)
		if (!is_clone(found->symbol))
			add_matches(visit, functions->pdata[found->index], found->symbol, found->code);
	return true;
}

static int by_address(const void *first, const void *second)
{
	const struct pack_match *a = first, *b = second;

	return compare(a->code.address, b->code.address) ?: compare(a->row, b->row);
}

static void match_clear(void *match)
{
	g_free(((struct pack_match *)match)->name);
}

GArray *pack_search_file(const struct pack_search *search, struct naming *naming, struct module *module, char **problem)
{
	struct visit visit = { search->packs, &search->built_in, packs_circles(search->packs, module->path),
			       array_new(sizeof(struct pack_match), match_clear) };

	elf_file_visit_symbols(module->elf, SHT_DYNSYM, match_symbol, &visit);
	if (elf_file_is_executable(module->elf))
		elf_file_visit_symbols(module->elf, SHT_SYMTAB, match_symbol, &visit);
	visit.index = &search->users;
	if ((search->users.everywhere || search->users.files & visit.circles) && !match_users(&visit, naming, module))
		*problem = g_strdup_printf("the table of symbols in %s cannot be read", module->path);
	g_array_sort(visit.matches, by_address);
	return visit.matches;
}

bool packs_check_found(const struct packs *packs, GError **error)
{
	array_for_each(struct row, row, packs->rows)
		if (!row->is_built_in && !row->is_optional && !row->is_found)
			return fail(
				error,
				"%s: no traced file has the function %s: check its spelling and letter case with nm, or write %s? if it may be missing",
				row->place, row->function, row->function);
	return true;
}
