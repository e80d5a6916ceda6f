#include "cli/output.h"

#include <errno.h>
#include <sys/stat.h>

void output_clear(struct output *output)
{
	g_free(output->format);
	g_free(output->path);
}

void output_add_options(struct output *output, GOptionContext *context, const char *formats)
{
	const GOptionEntry entries[] = {
		{ "format", 0, 0, G_OPTION_ARG_FILENAME, &output->format, formats, "FORMAT" },
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &output->path, "Write here, not to standard output",
		  "FILE" },
		{ NULL },
	};

	g_option_context_add_main_entries(context, entries, NULL);
}

int output_format(const struct output *output, const char *formats, GError **error)
{
	g_auto(GStrv) names = g_regex_split_simple(", | or ", formats, 0, 0);

	for (int i = 0; names[i]; i++)
		if (!output->format || !g_ascii_strcasecmp(output->format, names[i]))
			return i;
	set_error(error, "there is no format '%s': use %s", output->format, formats);
	return -1;
}

bool output_spares(const char *path, const char *input, GError **error)
{
	struct stat written, read;

	if (!path || !input || stat(path, &written) || stat(input, &read) || !S_ISREG(read.st_mode) ||
	    written.st_dev != read.st_dev || written.st_ino != read.st_ino)
		return true;
	return fail(error, "writing to %s would overwrite a file that this command reads: choose another name", path);
}

static bool explain(const struct output *output, GError **error)
{
	return fail(error, "cannot write %s (%s): choose another place with -o", output->path ?: "the report",
		    g_strerror(errno));
}

FILE *output_open(const struct output *output, GError **error)
{
	FILE *out = output->path && g_strcmp0(output->path, "-") != 0 ? fopen(output->path, "we") : stdout;

	if (!out)
		explain(output, error);
	return out;
}

bool output_close(const struct output *output, FILE *out, GError **error)
{
	return !(ferror(out) | fclose(out)) || explain(output, error);
}
