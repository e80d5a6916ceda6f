/* heapdelta run */
#include <signal.h>
#include <sys/wait.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/tracing.h"
#include "target/hold.h"
#include "target/raise.h"
#include "target/relay.h"

struct run {
	struct tracing *tracing;
	struct command command;
	struct relay *relay;
	bool execed;
	GError *refusal; /* found before the command's own code ran */
};

/* NULL once --duration is over. */
static struct tracee *tracee_of(const struct run *run)
{
	return run->tracing->tracees->len ? g_ptr_array_index(run->tracing->tracees, 0) : NULL;
}

/* Probes that are armed late can only be warned of. Before the program starts, a failure keeps it from starting. */
static void arm(struct run *run, bool (*step)(struct tracee *tracee, GError **error))
{
	struct tracing *tracing = run->tracing;
	struct tracee *tracee = tracee_of(run);

	if (!tracee || run->refusal)
		return;
	if (tracing->begun) {
		step(tracee, NULL);
		return;
	}
	if (step(tracee, &run->refusal) && tracee_is_loaded(tracee) &&
	    (tracee_may_load_more(tracee) || marks_check_found(tracing->marks, false, &run->refusal)))
		tracing_begin(tracing, &run->refusal);
	if (run->refusal)
		kill(run->command.pid, SIGKILL);
}

/* Returns the command's wait status. */
static int supervise(struct run *run)
{
	struct hold hold;

	for (;;) {
		tracing_wait(run->tracing, relay_fd(run->relay));
		relay_pass_on(run->relay);
		if (!hold_next(run->command.pid, &hold))
			continue;
		raise(SIGCHLD); /* there may be more, and the timers must have their turn between them */
		if (hold.kind == HOLD_EXITED)
			return hold.wait_status;
		if (hold.kind == HOLD_STOPPED) {
			relay_pass_on(run->relay);
			relay_command_stopped(run->relay);
		} else if (hold.kind == HOLD_EXEC) {
			run->execed = true;
			arm(run, tracee_begin_image);
			hold_release(hold.thread, 0);
		} else if (programs_take_hold(run->tracing->tracer->programs, hold.thread, hold.signal)) {
			arm(run, tracee_refresh);
			hold_release(hold.thread, 0);
		} else {
			hold_release(hold.thread, hold.signal);
		}
	}
}

static int conclude(struct run *run, int wait_status)
{
	struct tracing *tracing = run->tracing;
	struct caller caller = caller_find();
	g_autoptr(GError) error = g_steal_pointer(&run->refusal);
	int status = command_status(wait_status);

	if (error || !command_was_run(&run->command, tracing->operands[0], &caller, &error))
		return error_report(error);
	/* A program may end before any allocator is loaded. */
	if (run->execed && (tracing->begun || tracing_begin(tracing, &error)) && tracing_finish(tracing, &error))
		tracing_say_done(tracing);

	int own_status = error ? error_report(error) : 0;

	if (WIFSIGNALED(wait_status))
		say("the command was killed by signal %d (%s), so the status is %d", WTERMSIG(wait_status),
		    g_strsignal(WTERMSIG(wait_status)), status);
	else if (status)
		say("the command failed with status %d", status);
	return status ?: own_status;
}

static int trace(struct run *run, bool is_parent)
{
	struct tracing *tracing = run->tracing;
	g_autoptr(GError) error = NULL;

	run->relay = relay_create(is_parent ? run->command.pid : 0);
	if (!tracing_prepare(tracing, tracing->operands[0], run->command.pid, &error) ||
	    !hold_seize(run->command.pid, &error)) {
		close_fd(&run->command.gate);
		relay_destroy(run->relay);
		waitpid(run->command.pid, NULL, 0);
		return error_report(error);
	}
	g_ptr_array_add(tracing->tracees, tracee_create(tracing->tracer, run->command.pid, true));
	command_release(&run->command);

	int wait_status = supervise(run);

	relay_destroy(run->relay);
	return conclude(run, wait_status);
}

int command_run(char **argv)
{
	g_autoptr(GOptionContext) context = g_option_context_new("-- COMMAND...");
	g_auto(tracing) tracing = { 0 };
	g_autoptr(GError) error = NULL;
	g_autofree char *handover = NULL;
	const GOptionEntry entries[] = { { "raised", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_FILENAME, &handover },
					 { NULL } };
	struct caller caller = caller_find();
	struct run run = { .tracing = &tracing };
	int front;

	g_option_context_add_main_entries(context, entries, NULL);
	g_option_context_set_strict_posix(context, true); /* the command's options are its own */
	if (!tracing_parse(&tracing, context, argv, &error))
		return error_report(error);
	if (!tracing.operands[0]) {
		say("run needs a command: heapdelta run [OPTION...] -- COMMAND...");
		return STATUS_FAILED;
	}
	if (!handover) {
		if (!command_fork(tracing.operands, &caller, &run.command, &error))
			return error_report(error);
		return tracing.sudo ? raise_tracer(argv, &run.command) : trace(&run, true);
	}
	if (!raise_take_over(handover, &run.command, &front, &error))
		return error_report(error);

	int status = trace(&run, false);

	/* The front may exit as soon as it has the status, so nothing may be left to clean up. */
	tracing_clear(&tracing);
	raise_finish(front, status);
	return status;
}
