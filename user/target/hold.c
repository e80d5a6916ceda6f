#include "target/hold.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "machine.h"

bool hold_seize(int pid, GError **error)
{
	long options = PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC |
		       PTRACE_O_TRACEEXIT;

	return !ptrace(PTRACE_SEIZE, pid, NULL, options) ||
	       fail(error,
		    "cannot hold the command with ptrace (%s): run as root, in a container with --cap-add SYS_PTRACE, "
		    "and under a debugger or another `run` with --no-ptrace",
		    g_strerror(errno));
}

static bool is_leader(int thread)
{
	return !tgkill(thread, thread, 0) || errno != ESRCH;
}

/* Rather than with its whole process, or by a signal. */
static bool exits_alone(int thread)
{
	return ptrace(PTRACE_PEEKUSER, thread, SYSCALL_NUMBER_OFFSET, NULL) == SYS_exit;
}

/*
 * As waitpid(), but a stop for a signal stays unread. Reading it would wipe the signal, which a tracer that died just
 * then could not put back.
 */
static int next_change(int *status)
{
	siginfo_t change = { 0 };

	if (waitid(P_ALL, 0, &change, WEXITED | WNOWAIT | WNOHANG | __WALL) || !change.si_pid)
		return 0;
	*status = W_STOPCODE(change.si_status);
	if (change.si_code == CLD_TRAPPED && change.si_status < NSIG)
		return change.si_pid;
	return waitpid(change.si_pid, status, WNOHANG | __WALL);
}

bool hold_next(struct hold *hold)
{
	int thread, status;

	while ((thread = next_change(&status)) > 0) {
		int event = status >> 16;

		*hold = (struct hold){ .thread = thread, .signal = WSTOPSIG(status), .wait_status = status };
		if (!WIFSTOPPED(status)) {
			hold->kind = HOLD_EXITED;
		} else if (!event) {
			hold->kind = HOLD_SIGNAL;
		} else if (event == PTRACE_EVENT_STOP && hold->signal != SIGTRAP) {
			hold->kind = HOLD_STOPPED;
			ptrace(PTRACE_LISTEN, thread, NULL, NULL);
		} else if (event == PTRACE_EVENT_EXEC || (event == PTRACE_EVENT_STOP && is_leader(thread))) {
			hold->kind = HOLD_BIRTH;
		} else if (event == PTRACE_EVENT_EXIT && exits_alone(thread)) {
			hold->kind = HOLD_LEAVING;
		} else {
			hold_release(thread, 0);
			continue;
		}
		return true;
	}
	return false;
}

void hold_release(int thread, int signal)
{
	ptrace(PTRACE_CONT, thread, NULL, (long)signal);
}
