#include "cli/narrowing.h"

struct selector *narrowing_parse(struct tracing *tracing, GOptionContext *context, char **argv, GError **error)
{
	g_auto(GStrv) globs = NULL;
	g_autofree char *cgroup = NULL;
	const GOptionEntry entries[] = {
		{ "comm", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &globs, "Only processes with such a name", "GLOB" },
		{ "cgroup", 0, 0, G_OPTION_ARG_FILENAME, &cgroup, "Only processes in this cgroup, or under it",
		  "PATH" },
		{ "lib", 0, 0, G_OPTION_ARG_FILENAME, &tracing->options.library, "Probe this allocator's file alone",
		  "FILE" },
		{ NULL },
	};

	g_option_context_add_main_entries(context, entries, NULL);
	if (!tracing_parse(tracing, context, argv, error))
		return NULL;
	if (tracing->options.library && tracing->options.without_heap) {
		set_error(error, "--lib names an allocator, and --no-heap probes none: leave one of them out");
		return NULL;
	}
	if (tracing->operands[0]) {
		set_error(error, "%s takes no '%s': narrow it with --comm, --cgroup or --lib", argv[0],
			  tracing->operands[0]);
		return NULL;
	}
	return !tracing->sudo || sudo_become(argv, error) ? selector_create(globs, cgroup, error) : NULL;
}
