#include "report/html_shell.h"

#include <stdlib.h>

#include "base/embed.h"
#include "base/text.h"

EMBED(page_style, "page/all.css");
EMBED(page_script, "page/all.js");

void html_begin(const char *title, FILE *out)
{
	fprintf(out,
		"<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
		"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; img-src data:; "
		"style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
		"<meta name=\"viewport\" content=\"width=device-width\">\n<link rel=\"icon\" href=\"data:,\">\n"
		"<title>%s</title>\n<style>\n%s</style>\n",
		title, page_style);
}

void html_end(json_t *data, FILE *out)
{
	char *text = json_dumps(data, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(12));

	fputs("<script id=\"data\" type=\"application/json\">", out);
	for (const char *at = text; *at; at++) {
		if (*at == '<') /* or a label could end the element */
			fputs("\\u003c", out);
		else
			fputc(*at, out);
	}
	fprintf(out, "</script>\n<script>\n%s</script>\n</html>\n", page_script);
	free(text);
	json_decref(data);
}

json_t *shown_json(const char *text)
{
	g_autofree char *safe = text ? printable(text) : NULL;

	return safe ? json_string(safe) : json_null();
}

json_t *shown_json_take(char *text)
{
	g_autofree char *owned = text;

	return shown_json(owned);
}
