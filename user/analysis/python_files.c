#include "analysis/python_files.h"

#include <fnmatch.h>
#include <string.h>

/* The first row that matches counts. */
static const struct {
	const char *file, *function;
	enum python_file kind;
} rows[] = {
	/* These call a test and a fixture, which need not be Python. */
	{ "*/_pytest/python.py", "pytest_pyfunc_call", PYTHON_PACKAGE },
	{ "*/_pytest/fixtures.py", "call_fixture_func", PYTHON_PACKAGE },
	{ "*/heapdelta/_[a-z]*.py", "call_yours", PYTHON_PACKAGE },
	{ "*/heapdelta/_[a-z]*.py", "*", PYTHON_INSTRUMENT },
	{ "*/_pytest/*", "*", PYTHON_RUNNER },
	{ "*-packages/pytest/*", "*", PYTHON_RUNNER },
	{ "*-packages/pluggy/*", "*", PYTHON_RUNNER },
	{ "*-packages/xdist/*", "*", PYTHON_RUNNER },
	{ "*-packages/execnet/*", "*", PYTHON_RUNNER },
	{ "*/site-packages/*", "*", PYTHON_PACKAGE },
	{ "*/dist-packages/*", "*", PYTHON_PACKAGE },
	{ "*/__autograph_generated_*", "*", PYTHON_PACKAGE },
	{ "*/lib/python3.[0-9]*/*", "*", PYTHON_STANDARD },
	{ "*/lib64/python3.[0-9]*/*", "*", PYTHON_STANDARD },
	{ "*/python3[0-9]*.zip/*", "*", PYTHON_STANDARD },
	{ "<frozen *>", "*", PYTHON_STANDARD },
	{ "<attrs generated *>", "*", PYTHON_STANDARD },
	{ "<string>", "*__", PYTHON_STANDARD },
	{ "<string>", "<lambda>", PYTHON_STANDARD }, /* a named tuple's __new__ */
	{ "<stdin>", "*", PYTHON_OWN },
	{ "<*python-input-*>", "*", PYTHON_OWN },
	{ "<doctest *>", "*", PYTHON_OWN },
	{ "<*>", "*", PYTHON_TEXT },
	{ "*/bin/*", "<module>", PYTHON_PROGRAM },
};

enum python_file python_file_of(const struct frame *frame)
{
	if (frame->kind != FRAME_KIND_PYTHON)
		return PYTHON_NONE;
	if (!frame->file || !frame->function)
		return PYTHON_PACKAGE;
	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
		if (!fnmatch(rows[i].file, frame->file, 0) && !fnmatch(rows[i].function, frame->function, 0))
			return rows[i].kind;
	return PYTHON_OWN;
}

bool python_is_installed_with(const char *program, const char *file)
{
	size_t prefix = g_strrstr(program, "/bin/") - program;

	if (!prefix && g_str_has_prefix(file, "/usr/")) /* /bin is a link */
		file += strlen("/usr");
	return !g_str_has_suffix(program, ".py") && !strncmp(program, file, prefix) &&
	       g_str_has_prefix(file + prefix, "/lib");
}
