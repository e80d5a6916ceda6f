#include "binary/symbols.h"

#include <elfutils/libdwfl.h>
#include <errno.h>
#include <string.h>

#include "binary/names.h"
#include "binary/source_lines.h"
#include "model/stack.h"

struct function {
	uint64_t address, size;
	const char *name;
	bool local;
};

struct symbols {
	int files[SYMBOL_FILES]; /* until libdw takes them */
	Dwfl *dwfl;
	Dwfl_Module *module;
	GArray *functions; /* by address, since libdw searches its table from end to end for each look-up */
	struct source_lines *lines;
};

/* libdw asks for the debug file, and once it has DWARF, for the shared one. */
static int hand_over(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base, const char *path,
		     const char *link, GElf_Word crc, char **found)
{
	struct symbols *symbols = *data;
	Dwarf_Addr dwarf_bias;

	dwfl_module_info(module, NULL, NULL, NULL, &dwarf_bias, NULL, NULL, NULL);
	errno = 0;
	return g_steal_fd(&symbols->files[dwarf_bias == (Dwarf_Addr)-1 ? SYMBOL_FILE_DEBUG : SYMBOL_FILE_SHARED]);
}

struct symbols *symbols_open(const int files[SYMBOL_FILES])
{
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = hand_over };
	struct symbols *symbols = g_new0(struct symbols, 1);
	void **data;

	memcpy(symbols->files, files, sizeof(symbols->files));
	symbols->dwfl = dwfl_begin(&callbacks);
	symbols->module = dwfl_report_elf(symbols->dwfl, "", "", files[SYMBOL_FILE_CODE], 0, true);
	if (dwfl_module_info(symbols->module, &data, NULL, NULL, NULL, NULL, NULL, NULL)) {
		*data = symbols;
		symbols->files[SYMBOL_FILE_CODE] = -1;
	}
	dwfl_report_end(symbols->dwfl, NULL, NULL);
	return symbols;
}

void symbols_close(struct symbols *symbols)
{
	g_clear_pointer(&symbols->lines, source_lines_destroy);
	g_clear_pointer(&symbols->functions, g_array_unref);
	dwfl_end(symbols->dwfl);
	for (int i = 0; i < SYMBOL_FILES; i++)
		close_fd(&symbols->files[i]);
	g_free(symbols);
}

void symbols_visit(struct symbols *symbols, symbol_visitor *visit, void *data)
{
	int count = dwfl_module_getsymtab(symbols->module);

	for (int i = 1; i < count; i++) {
		GElf_Sym symbol;
		GElf_Addr address;
		const char *name = dwfl_module_getsym_info(symbols->module, i, &symbol, &address, NULL, NULL, NULL);

		if (name && symbol_is_function(&symbol))
			visit(name, &symbol, data);
	}
}

bool symbols_have_lines(struct symbols *symbols)
{
	Dwarf_Addr bias;

	return dwfl_module_getdwarf(symbols->module, &bias);
}

static void add_function(const char *name, const GElf_Sym *symbol, void *functions)
{
	struct function function = { symbol->st_value, symbol->st_size, name,
				     GELF_ST_BIND(symbol->st_info) == STB_LOCAL };

	g_array_append_val(functions, function);
}

static int by_address(const void *a, const void *b)
{
	return compare(((const struct function *)a)->address, ((const struct function *)b)->address);
}

/* Of several names for one function, the one that callers write: strdup, not __GI___strdup. */
static size_t obscurity(const struct function *function)
{
	return function->local * 100 + strspn(function->name, "_");
}

/* Only a symbol that covers the address names it. The nearest may be another function's. */
static const char *symbol_at(struct symbols *symbols, uint64_t address)
{
	const struct function *functions = (struct function *)symbols->functions->data, *best = NULL;
	guint low = 0, high = symbols->functions->len;

	while (low < high) {
		guint middle = low + (high - low) / 2;

		if (functions[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	for (guint i = low; i-- > 0 && functions[i].address == functions[low - 1].address;)
		if (address - functions[i].address < MAX(functions[i].size, 1) &&
		    (!best || obscurity(&functions[i]) <= obscurity(best)))
			best = &functions[i];
	return best ? best->name : NULL;
}

GArray *symbols_frames_at(struct symbols *symbols, uint64_t address)
{
	if (!symbols->functions) {
		Dwarf_Addr bias;

		symbols->functions = array_new(sizeof(struct function), NULL);
		symbols_visit(symbols, add_function, symbols->functions);
		g_array_sort(symbols->functions, by_address);
		symbols->lines = source_lines_create(dwfl_module_getdwarf(symbols->module, &bias));
	}

	GArray *frames = source_lines_frames_at(symbols->lines, address);
	struct frame *outermost = &g_array_index(frames, struct frame, frames->len - 1);
	const char *symbol = symbol_at(symbols, address);

	/* DWARF gives some C++ functions no scope, and names libc's by their internal aliases. */
	if (symbol) {
		g_free(outermost->function);
		outermost->function = function_name(symbol);
	}
	return frames;
}
