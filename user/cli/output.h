/* --format and -o, for the commands that read captures. */
#pragma once

#include <stdio.h>

#include "base/error.h"

typedef struct output {
	char *format, *path;
} output;

void output_clear(struct output *output);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(output, output_clear)

/* The formats are as people read them: "text, json or html". */
void output_add_options(struct output *output, GOptionContext *context, const char *formats);

/* The chosen format's position in that list, or -1. */
int output_format(const struct output *output, const char *formats, GError **error);

/* Fails if writing to the one path would destroy the other file. Either may be NULL. */
bool output_spares(const char *path, const char *input, GError **error);

/* The caller writes between these two. */
FILE *output_open(const struct output *output, GError **error);
bool output_close(const struct output *output, FILE *out, GError **error);
