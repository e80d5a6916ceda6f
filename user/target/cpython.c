#include "target/cpython.h"

#include <string.h>

#include "binary/code_flow.h"

#define RELEASE_CANDIDATE 0xc /* from which on a version's layout is fixed */

enum sign { SIGN_ANY, SIGN_EVAL, SIGN_RUNTIME, SIGN_CODE_TYPE, SIGN_VERSION, SIGN_3_10, SIGN_3_9, SIGN_NO_GIL, SIGNS };

static const char *const sign_names[SIGNS] = {
	[SIGN_ANY] = "PyEval_EvalCode", [SIGN_EVAL] = "_PyEval_EvalFrameDefault",
	[SIGN_RUNTIME] = "_PyRuntime",	[SIGN_CODE_TYPE] = "PyCode_Type",
	[SIGN_VERSION] = "Py_Version",	[SIGN_3_10] = "PyIter_Send",
	[SIGN_3_9] = "PyCMethod_New",	[SIGN_NO_GIL] = "_Py_DecRefShared",
};

static void match_sign(const char *name, const GElf_Sym *symbol, void *data)
{
	struct code_range *signs = data;

	if (symbol->st_shndx == SHN_UNDEF || !g_str_has_prefix(name + (*name == '_'), "Py"))
		return;
	for (int i = 0; i < SIGNS; i++)
		if (!strcmp(name, sign_names[i]))
			signs[i] = (struct code_range){ symbol->st_value, symbol->st_size };
}

/* As PY_VERSION_HEX, or 0. Before 3.11 no symbol holds it, and a function that came with the version tells. */
static uint64_t version_of(const struct elf_file *file, const struct code_range *signs)
{
	if (signs[SIGN_VERSION].address)
		return elf_file_word(file, signs[SIGN_VERSION].address);
	return signs[SIGN_3_10].address ? 0x030a00f0 : signs[SIGN_3_9].address ? 0x030900f0 : 0;
}

static bool describe_build(const struct elf_file *file, const struct code_range *signs, unsigned minor,
			   struct python_build *build)
{
	const struct python_layout *layout = &cpython_layouts[minor - OLDEST_PYTHON];
	uint64_t type = signs[SIGN_CODE_TYPE].address;

	/* A build with other objects, such as one that traces references, gives itself away here. */
	if (!signs[SIGN_EVAL].size || !signs[SIGN_RUNTIME].address || !type ||
	    elf_file_word(file, type + PY_TYPE_INSTANCE_SIZE) != layout->code_size)
		return false;

	g_autoptr(GArray) parts = code_flow_parts(file, signs[SIGN_EVAL]);

	for (guint i = 0; i < MIN(parts->len, EVAL_PARTS); i++) {
		build->eval[i].address = g_array_index(parts, struct code_range, i).address;
		build->eval[i].size = g_array_index(parts, struct code_range, i).size;
	}
	build->runtime = signs[SIGN_RUNTIME].address;
	build->code_dealloc = elf_file_pointer(file, type + PY_TYPE_DEALLOC);
	build->layout = *layout;
	return build->code_dealloc;
}

struct cpython *cpython_find(const struct elf_file *file)
{
	struct code_range signs[SIGNS] = { 0 };

	elf_file_visit_symbols(file, SHT_DYNSYM, match_sign, signs);
	if (!signs[SIGN_ANY].size && elf_file_is_executable(file))
		elf_file_visit_symbols(file, SHT_SYMTAB, match_sign, signs);
	if (!signs[SIGN_ANY].size)
		return NULL;

	struct cpython *python = g_new0(struct cpython, 1);
	uint64_t version = version_of(file, signs);
	unsigned major = version >> 24 & 0xff, minor = version >> 16 & 0xff;
	const char *kind = "";

	if (signs[SIGN_NO_GIL].address)
		kind = "a free-threaded ";
	else if ((version >> 4 & 0xf) < RELEASE_CANDIDATE)
		kind = "a preview of ";
	else if (major == 3 && minor >= OLDEST_PYTHON && minor <= NEWEST_PYTHON)
		kind = (python->is_known = describe_build(file, signs, minor, &python->build)) ? "" :
												 "an unusual build of ";
	if (version)
		g_snprintf(python->name, sizeof(python->name), "%sCPython %u.%u", kind, major, minor);
	else
		g_snprintf(python->name, sizeof(python->name), "a CPython before 3.%d", OLDEST_PYTHON);
	return python;
}
