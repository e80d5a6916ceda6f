/* Text for a terminal. Labels, symbols and paths come from the target, and must not be able to steer it. */
#pragma once

#include <glib.h>
#include <stdio.h>

/* Spells control characters, and bytes that are not UTF-8, as escapes. */
char *printable(const char *text);

/* The same, and frees the text. */
char *printable_take(char *text);

/* The same, made safe for XML and HTML. */
char *printable_markup(const char *text);

/* Writes one printable line. */
void print_line(FILE *out, const char *format, ...) G_GNUC_PRINTF(2, 3);

#define say(...) print_line(stderr, "heapdelta: " __VA_ARGS__)

/* The ending of a plural noun. */
#define plural(count) ((count) == 1 ? "" : "s")

/* The same for a type, such as TF_Status or TF_SessionOptions. */
const char *plural_of(const char *type, gint64 count);
