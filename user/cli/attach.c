/* heapdelta attach */
#include "cli/attach.h"

#include "base/text.h"
#include "cli/commands.h"
#include "target/proc.h"

static bool parse_pids(char **words, GArray *pids, GError **error)
{
	if (!*words)
		return fail(error, "attach needs a process: heapdelta attach [OPTION...] PID...");
	for (; *words; words++) {
		int pid = options_pid(*words, error);

		if (!pid)
			return false;
		if (pid == getpid())
			return fail(error, "process %d is heapdelta itself: give the target's pid", pid);
		g_array_append_val(pids, pid);
	}
	return true;
}

bool attach_to(struct tracing *tracing, const GArray *pids, GError **error)
{
	int first = g_array_index(pids, int, 0);
	g_auto(GStrv) command = proc_command(first);
	auto_fd signals = tracing_stop_signals();

	if (!tracing_prepare(tracing, command[0] ?: "process", first, error))
		return false;
	array_for_each(int, pid, pids)
		if (!tracees_join(tracing->tracees, *pid, JOIN_RUNNING, error))
			return false;
	if (tracing->options.scope == SCOPE_TREE)
		tracees_join_descendants(tracing->tracees);
	if (!marks_check_found(tracing->options.marks, false, error) || !tracing_begin(tracing, error))
		return false;
	if (!tracing->quiet)
		say("ready");
	while (g_hash_table_size(tracing->tracees->by_pid) && !tracing_serve(tracing, signals))
		;
	return tracing_finish(tracing, error);
}

int command_attach(char **argv)
{
	g_autoptr(GOptionContext) context = g_option_context_new("PID...");
	g_auto(tracing) tracing = { 0 };
	g_autoptr(GArray) pids = array_new(sizeof(int), NULL);
	g_autoptr(GError) error = NULL;
	gboolean alone = false;
	const GOptionEntry entries[] = {
		{ "no-children", 0, 0, G_OPTION_ARG_NONE, &alone, "Leave their descendants alone" },
		{ NULL },
	};

	g_option_context_add_main_entries(context, entries, NULL);
	if (!tracing_parse(&tracing, context, argv, &error) || !parse_pids(tracing.operands, pids, &error) ||
	    (tracing.sudo && !sudo_become(argv, &error)))
		return error_report(error);
	tracing.options.scope = alone ? SCOPE_PROCESS : SCOPE_TREE;
	attach_to(&tracing, pids, &error);
	return tracing_conclude(&tracing, error);
}
