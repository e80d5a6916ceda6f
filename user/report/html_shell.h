/* What surrounds every HTML page: the style and the scripts in page/, with their libraries. It fetches nothing. */
#pragma once

#include <jansson.h>
#include <stdio.h>

void html_begin(const char *title, FILE *out);

/* Takes over the data, which the scripts read. */
void html_end(json_t *data, FILE *out);

/* With control characters spelt out; null for NULL. */
json_t *shown_json(const char *text);

/* The same, and frees it. */
json_t *shown_json_take(char *text);
