/* A pack's line of the form ROLE FUNCTION... KEY=VALUE... */
#pragma once

#include "pack/packs.h"

/* Fills in the role and its fields, in a row that has its section. Returns the functions, or NULL. */
GStrv role_line_parse(const char *text, struct row *row, GError **error);

/* Spaces or commas part them. */
GStrv role_line_words(const char *text);
