#include "base/text.h"

#include <stdbool.h>

static bool steers_terminal(gunichar c)
{
	bool reorders = (c >= 0x202a && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);

	return g_unichar_iscntrl(c) || reorders;
}

void print_line(FILE *out, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	va_end(arguments);

	g_autoptr(GString) line = g_string_new(NULL);

	for (const char *at = text; *at;) {
		gunichar c = g_utf8_get_char_validated(at, -1);

		if ((gint32)c < 0 || steers_terminal(c)) {
			g_string_append_printf(line, "\\x%02x", (guchar)*at++);
		} else {
			g_string_append_unichar(line, c);
			at = g_utf8_next_char(at);
		}
	}
	g_string_append_c(line, '\n');
	fputs(line->str, out);
}
