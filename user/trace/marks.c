#include "trace/marks.h"

#include <errno.h>
#include <string.h>

static void mark_clear(void *data)
{
	struct mark *mark = data;

	g_free(mark->symbol);
	g_free(mark->file);
}

static const char *option_of(const struct mark *mark)
{
	return mark->after ? "--mark-after" : "--mark-on";
}

/* The last colon that is not half of a C++ scope. */
static const char *separator(const char *text)
{
	for (const char *at = text + strlen(text); at-- > text;)
		if (at[0] == ':' && at[1] != ':' && (at == text || at[-1] != ':'))
			return at;
	return NULL;
}

static bool add_mark(GArray *marks, const char *text, bool after, GError **error)
{
	const char *colon = separator(text);
	struct mark mark = {
		.symbol = g_strstrip(g_strdup(colon ? colon + 1 : text)),
		.file = colon && colon > text ? g_strndup(text, colon - text) : NULL,
		.after = after,
	};
	g_autofree char *second_source = g_strconcat(mark.symbol, ":after", NULL);

	mark.source = g_intern_string(mark.symbol);
	array_for_each(struct mark, other, marks) {
		if (strcmp(other->symbol, mark.symbol) != 0)
			continue;
		if (other->after == after && !g_strcmp0(other->file, mark.file)) {
			mark_clear(&mark);
			return true;
		}
		if (other->after != after)
			mark.source = g_intern_string(second_source);
	}
	g_array_append_val(marks, mark);
	if (!*mark.symbol)
		return fail(error, "%s '%s' names no function: write SYMBOL or FILE:SYMBOL", option_of(&mark), text);
	return marks->len <= MAX_SYMBOL_MARKERS ||
	       fail(error, "too many --mark-on and --mark-after: give at most %d", MAX_SYMBOL_MARKERS);
}

GArray *marks_parse(char **on, char **after, GError **error)
{
	g_autoptr(GArray) marks = array_new(sizeof(struct mark), mark_clear);

	for (; on && *on; on++)
		if (!add_mark(marks, *on, false, error))
			return NULL;
	for (; after && *after; after++)
		if (!add_mark(marks, *after, true, error))
			return NULL;
	return g_steal_pointer(&marks);
}

bool marks_open_files(GArray *marks, struct modules *modules, GError **error)
{
	array_for_each(struct mark, mark, marks) {
		if (!mark->file || !strchr(mark->file, '/'))
			continue;
		mark->module = modules_open(modules, mark->file);
		if (!mark->module || !mark->module->elf)
			return fail(error, "%s cannot read %s (%s): give the path of a program or library",
				    option_of(mark), mark->file, g_strerror(mark->module ? ENOEXEC : errno));
	}
	return true;
}

bool mark_applies_to(const struct mark *mark, const struct module *module)
{
	if (mark->module || !mark->file)
		return !mark->module || mark->module == module;

	g_autofree char *name = g_path_get_basename(module->path);
	size_t length = strlen(mark->file);

	/* libfoo.so stands for libfoo.so.1.2 too. */
	return !strncmp(name, mark->file, length) && (!name[length] || name[length] == '.');
}

bool marks_check_found(const GArray *marks, bool opened_only, GError **error)
{
	array_for_each(struct mark, mark, marks) {
		if (mark->found || (opened_only && !mark->module))
			continue;
		return fail(
			error,
			"%s found no function %s in %s: check the name with nm -C (an inlined or stripped one has none)%s",
			option_of(mark), mark->symbol, mark->file ? mark->file : "the program or its libraries",
			mark->module ? "" : ", or give a library that loads later as PATH:SYMBOL");
	}
	return true;
}

void marks_add_modules(const GArray *marks, GPtrArray *modules)
{
	array_for_each(struct mark, mark, marks)
		if (mark->module && !g_ptr_array_find(modules, mark->module, NULL))
			g_ptr_array_add(modules, mark->module);
}
