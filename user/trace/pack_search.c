#include "trace/pack_search.h"

#include <string.h>

#include "binary/names.h"

/* A function that can only be told by demangling. */
struct scoped {
	const char *function;
	char start[32]; /* of its symbols, as far as that is sure */
	size_t start_size;
};

/* The rows of either the built-in packs or the user's. */
struct index {
	GHashTable *rows; /* from a function to the list of their numbers */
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

/* The built-in packs name only plain namespaces and classes, and are looked for in every file. */
static struct scoped scoped_create(const char *function, bool built_in)
{
	g_auto(GStrv) parts = g_strsplit(function, "::", 3);
	struct scoped scoped = { function, "_" };

	if (built_in)
		g_snprintf(scoped.start, sizeof(scoped.start), "_ZN%zu%s%zu%s", strlen(parts[0]), parts[0],
			   strlen(parts[1]), parts[1]);
	scoped.start_size = strlen(scoped.start);
	return scoped;
}

static struct index index_create(const struct packs *packs, bool built_in)
{
	struct index index = { g_hash_table_new_full(symbol_hash, g_str_equal, NULL, (GDestroyNotify)g_array_unref),
			       array_new(sizeof(struct scoped), NULL) };

	for (guint number = 0; number < packs->rows->len; number++) {
		const struct row *row = packs_row(packs, number);

		if (row->is_built_in != built_in)
			continue;
		if (!g_hash_table_contains(index.rows, row->function)) {
			g_hash_table_insert(index.rows, (void *)row->function, array_new(sizeof(guint), NULL));
			if (!built_in || strchr(row->function, ':')) {
				struct scoped scoped = scoped_create(row->function, built_in);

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

void pack_search_destroy(struct pack_search *search)
{
	g_hash_table_unref(search->built_in.rows);
	g_array_unref(search->built_in.scoped);
	g_hash_table_unref(search->users.rows);
	g_array_unref(search->users.scoped);
	g_free(search);
}

static void add_matches(const struct visit *visit, const char *function, const char *name, const GElf_Sym *symbol)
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
			((struct pack_match){ number, g_strdup(name), { symbol->st_value, symbol->st_size } }));
	}
}

static void match_symbol(const char *name, const GElf_Sym *symbol, void *data)
{
	const struct visit *visit = data;

	if (!symbol_is_function(symbol))
		return;
	add_matches(visit, name, name, symbol);
	if (name[0] != '_' || (name[1] != 'Z' && name[1] != 'R'))
		return;
	/* A clone, whose name has a dot, may take other arguments. */
	array_for_each(struct scoped, scoped, visit->index->scoped)
		if (!strncmp(name, scoped->start, scoped->start_size) && symbol_enters(name, scoped->function) &&
		    !strchr(name, '.'))
			add_matches(visit, scoped->function, name, symbol);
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

GArray *pack_search_file(const struct pack_search *search, const struct module *module)
{
	struct visit visit = { search->packs, &search->built_in, packs_circles(search->packs, module->path),
			       array_new(sizeof(struct pack_match), match_clear) };

	elf_file_visit_symbols(module->elf, SHT_DYNSYM, match_symbol, &visit);
	if (elf_file_is_executable(module->elf))
		elf_file_visit_symbols(module->elf, SHT_SYMTAB, match_symbol, &visit);
	visit.index = &search->users;
	if (search->users.everywhere || search->users.files & visit.circles) {
		g_autoptr(symbols) symbols = symbols_open(module->fd, module->path);

		elf_file_visit_symbols(module->elf, SHT_DYNSYM, match_symbol, &visit);
		symbols_visit(symbols, match_symbol, &visit);
	}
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
