#include "cli/options.h"

#include <locale.h>

#include "base/units.h"
#include "cli/output.h"
#include "target/proc.h"

void view_options_clear(struct view_options *options)
{
	g_free(options->selection.from);
	g_free(options->selection.to);
	g_strfreev(options->selection.own);
	g_free(options->selection.rounds);
	g_clear_pointer(&options->selection.suppressions, g_array_unref);
	g_free(options->families);
	g_free(options->warmup);
	g_strfreev(options->suppression_files);
	g_slist_free_full(options->named_files, g_free);
	*options = (struct view_options){ 0 };
}

/* Text is taken as FILENAME throughout, which is GLib's way of leaving bytes as they are. */
void view_options_add(struct view_options *options, GOptionContext *context)
{
	struct selection *selection = &options->selection;
	const GOptionEntry entries[] = {
		{ "family", 0, 0, G_OPTION_ARG_FILENAME, &options->families,
		  "Count heap, mmap, a pool or POOL:INSTANCE, in place of heap and mmap", "NAME[,NAME]" },
		{ "top", 0, 0, G_OPTION_ARG_INT, &selection->top, "Show N sites and groups for each span; 0 is all",
		  "N" },
		{ "own", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &selection->own,
		  "Group by lines in these files or modules, not your Python's or the executable's", "GLOB" },
		{ "rounds", 0, 0, G_OPTION_ARG_FILENAME, &selection->rounds,
		  "Take rounds from the markers of tests, env, header, shell, timer, a symbol or label=TEXT",
		  "SOURCE" },
		{ "warmup", 0, 0, G_OPTION_ARG_FILENAME, &options->warmup,
		  "Begin each process's window after this many rounds", "N" },
		{ "suppress", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->suppression_files,
		  "Leave out the stacks that this file names, as for LeakSanitizer", "FILE" },
		{ "interpreter-frames", 0, 0, G_OPTION_ARG_NONE, &selection->interpreter_frames,
		  "Show CPython's own C frames too" },
		{ NULL },
	};

	selection->top = TOP_DEFAULT;
	selection->suppressions = suppressions_new();
	g_option_context_add_main_entries(context, entries, NULL);
}

void view_options_add_window(struct view_options *options, GOptionContext *context)
{
	struct selection *selection = &options->selection;
	const GOptionEntry entries[] = {
		{ "from", 0, 0, G_OPTION_ARG_FILENAME, &selection->from, "Begin the window at LABEL, LABEL#N or #N",
		  "MARKER" },
		{ "to", 0, 0, G_OPTION_ARG_FILENAME, &selection->to, "End the window there", "MARKER" },
		{ "pid", 0, 0, G_OPTION_ARG_INT, &selection->pid, "Take this process alone", "PID" },
		{ NULL },
	};

	g_option_context_add_main_entries(context, entries, NULL);
}

bool view_options_finish(struct view_options *options, GError **error)
{
	if (!families_parse(options->families ?: "", &options->selection.families, error))
		return false;
	if (options->warmup && !parse_count(options->warmup, &options->selection.warmup, error)) {
		g_prefix_error(error, "--warmup ");
		return false;
	}
	for (char **path = options->suppression_files; path && *path; path++)
		if (!suppressions_read(options->selection.suppressions, *path, error))
			return false;
	return options->selection.top >= 0 || options->selection.top == TOP_DEFAULT ||
	       fail(error, "--top cannot be negative: give a count, or 0 for all");
}

bool view_options_spared(const struct view_options *options, const char *path, GError **error)
{
	for (char **input = options->suppression_files; input && *input; input++)
		if (!output_spares(path, *input, error))
			return false;
	for (const GSList *input = options->named_files; input; input = input->next)
		if (!output_spares(path, input->data, error))
			return false;
	return true;
}

GPtrArray *quantities_add(const struct quantity *table, GOptionContext *context)
{
	GPtrArray *texts = g_ptr_array_new_with_free_func(g_free);

	while (table[texts->len].name)
		g_ptr_array_add(texts, NULL);
	for (guint i = 0; i < texts->len; i++) {
		const GOptionEntry entry[] = {
			{ table[i].name, 0, 0, G_OPTION_ARG_FILENAME, &texts->pdata[i], table[i].help,
			  table[i].placeholder },
			{ NULL },
		};

		g_option_context_add_main_entries(context, entry, NULL);
	}
	return texts;
}

static bool read_quantity(const struct quantity *quantity, const char *text, int64_t *value, GError **error)
{
	int64_t least = 0, most = 0;

	if (!quantity->parse(text, value, error)) {
		g_prefix_error(error, "--%s ", quantity->name);
		return false;
	}
	quantity->parse(quantity->least, &least, NULL);
	quantity->parse(quantity->most, &most, NULL);
	return (*value >= least && *value <= most) || fail(error, "--%s %s is out of range: give %s to %s",
							   quantity->name, text, quantity->least, quantity->most);
}

bool quantities_read(const struct quantity *table, const GPtrArray *texts, void *owner, GError **error)
{
	for (guint i = 0; i < texts->len; i++) {
		const char *text = texts->pdata[i] ?: table[i].fallback;

		if (text && !read_quantity(&table[i], text, G_STRUCT_MEMBER_P(owner, table[i].field), error))
			return false;
	}
	return true;
}

int options_pid(char *text, GError **error)
{
	guint64 number;

	if (!g_ascii_string_to_unsigned(g_strstrip(text), 10, 1, G_MAXINT, &number, NULL))
		return fail(error, "'%s' is not a pid: find the process's number with pgrep", text);

	int pid = (int)proc_status((int)number).pid;

	return pid > 0 ? pid : fail(error, "there is no process %s: find its pid with pgrep", text);
}

GStrv options_parse(GOptionContext *context, char **argv, GError **error)
{
	g_auto(GStrv) words = g_strdupv(argv);
	g_autoptr(GError) failure = NULL;

	/* GLib's help needs it. Afterwards it would only slow the matching of globs. */
	setlocale(LC_CTYPE, "C.UTF-8");

	bool parsed = g_option_context_parse_strv(context, &words, &failure);

	setlocale(LC_CTYPE, "C");
	if (!parsed) {
		set_error(error, "%s: see `%s --help`", failure->message, g_get_prgname());
		return NULL;
	}
	return g_strdupv(words + 1 + !g_strcmp0(words[1], "--"));
}
