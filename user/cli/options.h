/* Option parsing, and the options that choose what a report shows. */
#pragma once

#include "analysis/window.h"

typedef struct view_options {
	struct selection selection;
	char *families, *warmup;
	GStrv suppression_files;
	GSList *named_files; /* of suppressions too, from a file of rules */
} view_options;

void view_options_clear(struct view_options *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(view_options, view_options_clear)

/* Adds the options that every command that prints a report takes. */
void view_options_add(struct view_options *options, GOptionContext *context);

/* Adds --from, --to and --pid. */
void view_options_add_window(struct view_options *options, GOptionContext *context);

/* After parsing: checks the values, and completes the selection. */
bool view_options_finish(struct view_options *options, GError **error);

/* output_spares(), for the files of suppressions. */
bool view_options_spared(const struct view_options *options, const char *path, GError **error);

/* An option whose value is a size or a time. A table of them ends with a row that has no name. */
struct quantity {
	const char *name;
	bool (*parse)(const char *text, int64_t *value, GError **error);
	const char *fallback, *least, *most;
	const char *help, *placeholder;
	size_t field; /* of an int64_t */
};

/* Returns the array into which parsing will put their texts. */
GPtrArray *quantities_add(const struct quantity *table, GOptionContext *context);

/* After parsing: checks those, and stores their values in the fields of `owner`. */
bool quantities_read(const struct quantity *table, const GPtrArray *texts, void *owner, GError **error);

/* The process that a typed pid, or one of its thread ids, stands for; or 0. */
int options_pid(char *text, GError **error);

/* Returns the arguments that are not options, without the subcommand's name or a leading "--". */
GStrv options_parse(GOptionContext *context, char **argv, GError **error);
