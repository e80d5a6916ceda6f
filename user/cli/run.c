/* heapdelta run */
#include <sys/wait.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/supervisor.h"
#include "target/preload.h"
#include "target/raise.h"

static const struct quantity quantities[] = {
	{ "sample", parse_size, NULL, "1", "1G", "Count about one small block for each BYTES, and every larger one",
	  "BYTES", offsetof(struct tracing, sample_bytes) },
	{ NULL },
};

static int conclude(struct run *run)
{
	struct tracing *tracing = run->tracing;
	struct caller caller = caller_find();
	g_autoptr(GError) error = g_steal_pointer(&run->refusal);
	int wait_status = run->wait_status, status = command_status(wait_status);

	if (error || !command_was_run(&run->command, tracing->operands[0], &caller, &error))
		return error_report(error);
	/* A program may end before any allocator is loaded. */
	bool was_traced = run->execed || run->without_ptrace;

	if (was_traced && (tracing->begun || tracing_begin(tracing, &error)))
		tracing_finish(tracing, &error);

	int own_status = was_traced ? tracing_conclude(tracing, error) : 0;

	if (WIFSIGNALED(wait_status))
		say("the command was killed by signal %d (%s), so the status is %d", WTERMSIG(wait_status),
		    g_strsignal(WTERMSIG(wait_status)), status);
	else if (status)
		say("the command failed with status %d", status);
	return status ?: own_status;
}

static int trace(struct run *run)
{
	struct tracing *tracing = run->tracing;

	run->relay = relay_create(run->front < 0 ? run->command.pid : 0);
	if (tracing_prepare(tracing, tracing->operands[0], run->command.pid, &run->refusal))
		supervise(run);
	relay_destroy(run->relay);
	if (!run->released) {
		close_fd(&run->command.gate);
		waitpid(run->command.pid, NULL, 0);
	}
	return conclude(run);
}

static bool prepare_counting(struct tracing *tracing, GError **error)
{
	if (tracing->options.without_heap && (tracing->sample_bytes || tracing->python_objects))
		return fail(error, "%s is a way to count the heap, and --no-heap counts none: leave one of them out",
			    tracing->sample_bytes ? "--sample" : "--python-objects");
	/* The command inherits it. Debug hooks that were asked for stay. */
	if (tracing->python_objects)
		g_setenv("PYTHONMALLOC",
			 g_str_has_suffix(g_getenv("PYTHONMALLOC") ?: "", "debug") ? "malloc_debug" : "malloc", true);
	if (!tracing->sample_bytes)
		return true;
	tracing->options.filter = preload_install(tracing->sample_bytes, error);
	return tracing->options.filter;
}

int command_run(char **argv)
{
	g_autoptr(GOptionContext) context = g_option_context_new("-- COMMAND...");
	g_auto(tracing) tracing = { .is_run = true };
	g_autoptr(GError) error = NULL;
	g_autofree char *handover = NULL;
	g_autoptr(GPtrArray) texts = quantities_add(quantities, context);
	struct caller caller = caller_find();
	struct run run = { .tracing = &tracing, .front = -1 };
	const GOptionEntry entries[] = {
		{ "no-ptrace", 0, 0, G_OPTION_ARG_NONE, &run.without_ptrace,
		  "Leave the command free for a debugger; children and libraries are then probed a moment late" },
		{ "python-objects", 0, 0, G_OPTION_ARG_NONE, &tracing.python_objects,
		  "Have Python take its small objects from malloc, so that each counts at its own line" },
		{ "raised", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_FILENAME, &handover },
		{ NULL },
	};

	g_option_context_add_main_entries(context, entries, NULL);
	g_option_context_set_strict_posix(context, true); /* the command's options are its own */
	if (!tracing_parse(&tracing, context, argv, &error) || !quantities_read(quantities, texts, &tracing, &error))
		return error_report(error);
	if (!tracing.operands[0]) {
		say("run needs a command: heapdelta run [OPTION...] -- COMMAND...");
		return STATUS_FAILED;
	}
	if (!handover) {
		if (!prepare_counting(&tracing, &error) ||
		    !command_fork(tracing.operands, &caller, tracing.options.filter, &run.command, &error))
			return error_report(error);
		return tracing.sudo ? raise_tracer(argv, &run.command) : trace(&run);
	}
	if (!raise_take_over(handover, &run.command, &run.front, &error))
		return error_report(error);
	tracing.options.filter = g_strdup(run.command.filter);

	int status = trace(&run);

	/* The front may exit as soon as it has the status, so nothing may be left to clean up. */
	tracing_clear(&tracing);
	raise_finish(run.front, status);
	return status;
}
