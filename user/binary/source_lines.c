#include "binary/source_lines.h"

#include <dwarf.h>

#include "binary/names.h"
#include "model/stack.h"

#define MAX_SCOPE_DEPTH 512

struct extent {
	Dwarf_Addr low, high;
	Dwarf_Die die;
};

/* libdw's own index needs .debug_aranges, which clang and rustc leave out. */
struct source_lines {
	GArray *units;	       /* struct extent, by address */
	GHashTable *functions; /* from a unit's offset to its functions, likewise */
};

static int add_extents(Dwarf_Die *die, void *extents)
{
	struct extent extent = { .die = *die };
	Dwarf_Addr base;

	/* The linker leaves the code that it dropped at address 0. */
	for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &extent.low, &extent.high)) > 0;)
		if (extent.low && extent.low < extent.high)
			g_array_append_val(extents, extent);
	return DWARF_CB_OK;
}

static int by_address(const void *a, const void *b)
{
	return compare(((const struct extent *)a)->low, ((const struct extent *)b)->low);
}

static int holds_address(const void *key, const void *element)
{
	const struct extent *extent = element;
	Dwarf_Addr address = *(const Dwarf_Addr *)key;

	return address < extent->low ? -1 : address >= extent->high;
}

static Dwarf_Die *die_at(GArray *extents, Dwarf_Addr address)
{
	struct extent *found =
		extents->len ? bsearch(&address, extents->data, extents->len, sizeof(*found), holds_address) : NULL;

	return found ? &found->die : NULL;
}

struct source_lines *source_lines_create(Dwarf *dwarf)
{
	struct source_lines *lines = g_new0(struct source_lines, 1);
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	lines->units = array_new(sizeof(struct extent), NULL);
	lines->functions = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	while (dwarf && !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL))
		add_extents(&die, lines->units);
	g_array_sort(lines->units, by_address);
	return lines;
}

void source_lines_destroy(struct source_lines *lines)
{
	g_array_unref(lines->units);
	g_hash_table_unref(lines->functions);
	g_free(lines);
}

static Dwarf_Die *function_at(struct source_lines *lines, Dwarf_Die *unit, Dwarf_Addr address)
{
	void *key = GSIZE_TO_POINTER(dwarf_dieoffset(unit));
	GArray *functions = g_hash_table_lookup(lines->functions, key);

	if (!functions) {
		functions = array_new(sizeof(struct extent), NULL);
		dwarf_getfuncs(unit, add_extents, functions, 0);
		g_array_sort(functions, by_address);
		g_hash_table_insert(lines->functions, key, functions);
	}
	return die_at(functions, address);
}

static const char *text_attribute(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static char *name_of(Dwarf_Die *function)
{
	const char *linked = text_attribute(function, DW_AT_linkage_name);

	/* A C function has one only where the source renames it for the assembler. */
	if (linked && (g_str_has_prefix(linked, "_Z") || g_str_has_prefix(linked, "_R")))
		return function_name(linked);
	return g_strdup(text_attribute(function, DW_AT_name));
}

static char *full_path(Dwarf_Die *unit, const char *file)
{
	const char *directory = text_attribute(unit, DW_AT_comp_dir);

	if (file && (g_path_is_absolute(file) || (directory && g_path_is_absolute(directory))))
		return g_canonicalize_filename(file, g_path_is_absolute(file) ? "/" : directory);
	return g_strdup(file);
}

/* Gives a frame the place at which it calls the inlined function. */
static void place_at_call(struct frame *frame, Dwarf_Die *unit, Dwarf_Die *inlined)
{
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Word number;

	if (!dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &number) &&
	    !dwarf_getsrcfiles(unit, &files, NULL))
		frame->file = full_path(unit, dwarf_filesrc(files, number, NULL, NULL));
	if (!dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &number))
		frame->line = (int)number;
}

static bool enter_child_at(Dwarf_Die *scope, Dwarf_Addr address)
{
	for (int missing = dwarf_child(scope, scope); !missing; missing = dwarf_siblingof(scope, scope))
		if (dwarf_haspc(scope, address) > 0)
			return true;
	return false;
}

GArray *source_lines_frames_at(struct source_lines *lines, uint64_t address)
{
	GArray *frames = frames_new();
	Dwarf_Die *unit = die_at(lines->units, address);
	Dwarf_Die *function = unit ? function_at(lines, unit, address) : NULL;
	struct frame frame = { 0 };

	if (function) {
		Dwarf_Die scope = *function;

		frame.function = name_of(&scope);
		for (int depth = 0; depth < MAX_SCOPE_DEPTH && enter_child_at(&scope, address); depth++) {
			if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
				continue;
			place_at_call(&frame, unit, &scope);
			g_array_prepend_val(frames, frame);
			frame = (struct frame){ .function = name_of(&scope), .inlined = true };
		}
	}

	Dwarf_Line *line = unit ? dwarf_getsrc_die(unit, address) : NULL;

	if (line) {
		frame.file = full_path(unit, dwarf_linesrc(line, NULL, NULL));
		dwarf_lineno(line, &frame.line);
	}
	g_array_prepend_val(frames, frame);
	return frames;
}
