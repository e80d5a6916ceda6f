#include "base/lines.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#define LARGEST_FILE (1 << 20)
#define BOM "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

static char *read_text(const char *path, GError **error)
{
	g_autofree char *text = g_malloc0(LARGEST_FILE + 2);
	FILE *file = fopen(path, "re");
	size_t size = file ? fread(text, 1, LARGEST_FILE + 1, file) : 0;
	int cause = !file || ferror(file) ? errno : 0;

	if (file)
		fclose(file);
	if (cause)
		set_error(error, "cannot read %s (%s): check the path", path, g_strerror(cause));
	else if (size > LARGEST_FILE)
		set_error(error, "%s is larger than 1 MiB: check the path", path);
	else if (strlen(text) != size)
		set_error(error, "%s has NUL bytes, as UTF-16 has: save it as UTF-8", path);
	else
		return g_steal_pointer(&text);
	return NULL;
}

static void line_clear(void *data)
{
	struct line *line = data;

	g_free(line->text);
	g_free(line->place);
}

GArray *lines_split(const char *whole, const char *path)
{
	GArray *lines = array_new(sizeof(struct line), line_clear);
	const char *at = whole;

	for (guint number = 1; *at; number++) {
		size_t length = strcspn(at, "\r\n");
		g_autoptr(GString) text = g_string_new_len(at, (gssize)length);

		at += length + (at[length] == '\r' && at[length + 1] == '\n' ? 2 : at[length] != '\0');
		g_string_replace(text, BOM, "", 0); /* files that were joined have several */
		g_string_replace(text, NO_BREAK_SPACE, " ", 0);
		if (*g_strstrip(text->str) && *text->str != '#')
			g_array_append_val(
				lines, ((struct line){ g_strdup(text->str), g_strdup_printf("%s:%u", path, number) }));
	}
	return lines;
}

GArray *lines_read(const char *path, GError **error)
{
	g_autofree char *whole = read_text(path, error);

	return whole ? lines_split(whole, path) : NULL;
}

char *pattern_to_glob(const char *pattern)
{
	GString *glob = g_string_new(*pattern == '^' ? "" : "*");

	for (const char *at = pattern + (*pattern == '^'); *at; at++) {
		if (*at == '$' && !at[1])
			return g_string_free(glob, false);
		if (strchr("\\?[", *at))
			g_string_append_c(glob, '\\');
		g_string_append_c(glob, *at);
	}
	return g_string_free(g_string_append_c(glob, '*'), false);
}

bool glob_matches(const char *glob, const char *text)
{
	return text && !fnmatch(glob, text, 0);
}
