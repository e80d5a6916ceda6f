#include "cli/supervisor.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "target/hold.h"
#include "target/proc.h"
#include "target/raise.h"

struct holder {
	struct run *run;
	int thread;
};

/* Probes that are armed late can only be warned of. Before the program starts, a failure keeps it from starting. */
static void decide_whether_to_begin(struct run *run)
{
	struct tracing *tracing = run->tracing;
	const struct tracee *tracee = tracees_find(tracing->tracees, run->command.pid);

	if (tracing->begun)
		return;
	if (!run->refusal)
		run->refusal = g_steal_pointer(&tracing->tracees->first_failure);
	if (!run->refusal && tracee && tracee_is_loaded(tracee) &&
	    (libraries_may_grow(tracee->libraries) || marks_check_found(tracing->options.marks, false, &run->refusal)))
		tracing_begin(tracing, &run->refusal);
	if (run->refusal)
		kill(run->command.pid, SIGKILL);
}

/* Returns the signal that the thread is to get. */
static int on_signal(struct run *run, const struct hold *hold)
{
	struct tracing *tracing = run->tracing;
	int pid = programs_take_hold(tracing->tracer->programs, hold->thread, hold->signal);
	struct tracee *tracee = tracees_find(tracing->tracees, pid);

	if (tracee && !tracee->image->lender) {
		libraries_look(tracee->libraries, hold->thread, tracing->begun || run->refusal ? NULL : &run->refusal);
		decide_whether_to_begin(run);
	}
	return pid ? 0 : hold->signal;
}

static void on_hold(struct run *run, const struct hold *hold)
{
	struct tracees *tracees = run->tracing->tracees;
	struct tracee *tracee;

	switch (hold->kind) {
	case HOLD_BIRTH:
		tracees_catch_up(tracees);
		run->execed |= hold->wait_status >> 16 == PTRACE_EVENT_EXEC;
		if (run->execed)
			decide_whether_to_begin(run);
		hold_release(hold->thread, 0);
		break;
	case HOLD_SIGNAL:
		hold_release(hold->thread, on_signal(run, hold));
		break;
	case HOLD_LEAVING:
		tracee = tracees_find(tracees, (int)proc_status(hold->thread).pid);
		if (tracee)
			tracee_lose_thread(tracee, hold->thread);
		hold_release(hold->thread, 0);
		break;
	case HOLD_STOPPED:
		if (hold->thread != run->command.pid)
			break;
		relay_pass_on(run->relay);
		relay_command_stopped(run->relay);
		break;
	case HOLD_EXITED:
		if (hold->thread == run->command.pid) {
			run->wait_status = hold->wait_status;
			run->ended = true;
		} else if (tracees_find(tracees, hold->thread)) {
			tracees_catch_up(tracees); /* each link that stays slows the other processes */
		}
	}
}

/* Runs on a thread of its own, whose end lets go of whatever outlives the tracing. */
static void *hold_tree(void *data)
{
	struct holder *holder = data;
	struct run *run = holder->run;
	struct tracing *tracing = run->tracing;
	struct hold hold;

	holder->thread = gettid();
	if (!hold_seize(run->command.pid, &run->refusal) ||
	    !tracees_join(tracing->tracees, run->command.pid, JOIN_HELD_LAUNCHER, &run->refusal))
		return NULL;
	command_release(&run->command);
	run->released = true;
	for (bool busy = false; !run->ended && !tracing->tracees->stopped;) {
		tracing_serve(tracing, busy ? -1 : relay_fd(run->relay));
		relay_pass_on(run->relay);
		busy = hold_next(&hold);
		if (busy)
			on_hold(run, &hold);
	}
	tracing_stop(tracing);
	/* A signal that was raised to hold a thread must not reach it. */
	for (guint left = MAX_IMAGES; left && hold_next(&hold); left--)
		on_hold(run, &hold);
	return NULL;
}

/* Arms the libc that the command will most likely share with heapdelta, and its executable, before its exec. */
static void release_unheld(struct run *run)
{
	struct tracing *tracing = run->tracing;
	struct module *program = modules_open(tracing->tracer->modules, run->command.program);

	if (!tracees_join(tracing->tracees, run->command.pid, JOIN_LAUNCHER, &run->refusal))
		return;
	if (program && !tracee_expect(tracees_find(tracing->tracees, run->command.pid), program, &run->refusal))
		return;
	if (!program || tracing_begin(tracing, &run->refusal)) {
		command_release(&run->command);
		run->released = true;
	}
}

static void wait_as_parent(struct run *run)
{
	while (!relay_reap(run->relay, &run->wait_status))
		tracing_serve(run->tracing, relay_fd(run->relay));
}

static void wait_for_front(struct run *run)
{
	while (!tracing_serve(run->tracing, run->front))
		;
	run->wait_status = raise_command_status(run->front);
}

void supervise(struct run *run)
{
	struct holder holder = { run };

	if (run->without_ptrace) {
		release_unheld(run);
	} else {
		g_thread_join(g_thread_new("holder", hold_tree, &holder));
		/* The kernel lets go a moment after the join, and until then waitpid() could take a traced signal. */
		while (!tgkill(getpid(), holder.thread, 0))
			g_usleep(100);
	}
	if (run->released && !run->ended)
		(run->front < 0 ? wait_as_parent : wait_for_front)(run);
	tracing_stop(run->tracing);
}
