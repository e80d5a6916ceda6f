#include "base/text.h"

#include <stdbool.h>

static bool steers_terminal(gunichar c)
{
	bool reorders = (c >= 0x202a && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);

	return g_unichar_iscntrl(c) || reorders;
}

char *printable(const char *text)
{
	GString *line = g_string_new(NULL);

	for (const char *at = text; *at;) {
		gunichar c = g_utf8_get_char_validated(at, -1);

		if ((gint32)c < 0 || steers_terminal(c) || c == 0xfffe || c == 0xffff) { /* XML forbids those two */
			g_string_append_printf(line, "\\x%02x", (guchar)*at++);
		} else {
			g_string_append_unichar(line, c);
			at = g_utf8_next_char(at);
		}
	}
	return g_string_free(line, false);
}

char *printable_take(char *text)
{
	g_autofree char *owned = text;

	return printable(owned);
}

char *printable_markup(const char *text)
{
	g_autofree char *plain = printable(text);

	return g_markup_escape_text(plain, -1);
}

void print_line(FILE *out, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	va_end(arguments);

	g_autofree char *line = printable(text);

	fprintf(out, "%s\n", line);
}

const char *plural_of(const char *type, gint64 count)
{
	if (count != 1 && g_str_has_suffix(type, "us"))
		return "es";
	return g_str_has_suffix(type, "s") ? "" : plural(count);
}
