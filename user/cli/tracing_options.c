/* The options that all the tracing commands take. */
#include <stddef.h>

#include "base/units.h"
#include "cli/tracing.h"

static const struct quantity quantities[] = {
	{ "duration", parse_time, NULL, "1ms", "3650d", "Stop tracing after this long", "TIME",
	  offsetof(struct tracing, duration_ns) },
	{ "every", parse_time, NULL, "1ms", "3650d", "Place a marker this often", "TIME",
	  offsetof(struct tracing, period_ns) },
	{ "max-blocks", parse_size, "4M", "1", "128M", "Have room for this many live blocks (4M)", "N",
	  offsetof(struct tracing, options.limits.max_blocks) },
	{ "buffer", parse_size, "32M", "64k", "1G", "Have this much room for what the tracer has not read yet (32M)",
	  "SIZE", offsetof(struct tracing, options.limits.buffer_bytes) },
	{ "max-memory", parse_size, NULL, "16M", "1024G",
	  "Stop tracing once the tracer itself has this much (half of all)", "SIZE",
	  offsetof(struct tracing, max_memory) },
	{ "timeline", parse_size, NULL, "1", "1024G", "Record each allocation and free of at least this size", "BYTES",
	  offsetof(struct tracing, options.timeline_bytes) },
	{ NULL },
};

/* An instance's name is known only once it has been seen. */
static bool check_families(const struct families *families, const struct packs *packs, GError **error)
{
	for (guint i = 0; i < families->count; i++)
		if (family_is_pool(families->names[i]) &&
		    !packs_section(packs, family_name(family_whole(families->names[i])), true))
			return fail(error,
				    "there is no family '%s': use heap, mmap, tensor, cuda, or a pool from --probes",
				    family_name(families->names[i]));
	return true;
}

bool tracing_parse(struct tracing *tracing, GOptionContext *context, char **argv, GError **error)
{
	g_auto(GStrv) on = NULL;
	g_auto(GStrv) after = NULL;
	g_autoptr(GPtrArray) texts = quantities_add(quantities, context);
	const GOptionEntry entries[] = {
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &tracing->output,
		  "Write the capture here (heapdelta-NAME-PID.db)", "CAPTURE" },
		{ "sudo", 0, 0, G_OPTION_ARG_NONE, &tracing->sudo,
		  "Get root's rights through sudo, for the tracer alone" },
		{ "live", 0, 0, G_OPTION_ARG_NONE, &tracing->is_live, "Show what grows while tracing goes on" },
		{ "mark-on", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &on, "Place a marker as this function is entered",
		  "[FILE:]SYMBOL" },
		{ "mark-after", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &after, "Place a marker as this function returns",
		  "[FILE:]SYMBOL" },
		{ "probes", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &tracing->pack_files,
		  "Also trace the pools and handles that this pack declares", "FILE" },
		{ "no-heap", 0, 0, G_OPTION_ARG_NONE, &tracing->options.without_heap,
		  "Trace handles, pools and markers alone" },
		{ "no-pools", 0, 0, G_OPTION_ARG_NONE, &tracing->options.without_pools,
		  "Leave out pools, such as TensorFlow's tensors" },
		{ "no-python-frames", 0, 0, G_OPTION_ARG_NONE, &tracing->options.without_python,
		  "Walk native frames alone" },
		{ "no-return-probes", 0, 0, G_OPTION_ARG_NONE, &tracing->options.without_return_probes,
		  "See returns at ret instructions: slower, and safe in any program" },
		{ NULL },
	};

	g_option_context_add_main_entries(context, entries, NULL);
	view_options_add(&tracing->view, context);
	gate_add_options(&tracing->gate, context);

	tracing->operands = options_parse(context, argv, error);
	if (!tracing->operands || !gate_finish_options(&tracing->gate, &tracing->view, error) ||
	    !quantities_read(quantities, texts, tracing, error))
		return false;
	tracing->sudo &= geteuid() != 0;
	if (tracing->options.without_pools && families_have_pool(&tracing->view.selection.families))
		return fail(error, "--family names a pool, and --no-pools counts none: leave one of them out");
	tracing->options.packs = packs_load(tracing->pack_files, error);
	if (!tracing->options.packs ||
	    !check_families(&tracing->view.selection.families, tracing->options.packs, error))
		return false;
	tracing->options.marks = marks_parse(on, after, error);
	return tracing->options.marks;
}
