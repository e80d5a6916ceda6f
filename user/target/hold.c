#include "target/hold.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

bool hold_seize(int pid, GError **error)
{
	/* Any thread may load a library. */
	long options = PTRACE_O_TRACEEXEC | PTRACE_O_TRACECLONE;

	return !ptrace(PTRACE_SEIZE, pid, NULL, options) ||
	       fail(error,
		    "cannot hold the command with ptrace (%s): run as root, outside any debugger, and in a container "
		    "with --cap-add SYS_PTRACE",
		    g_strerror(errno));
}

bool hold_next(int pid, struct hold *hold)
{
	int thread, status;

	while ((thread = waitpid(-1, &status, WNOHANG | __WALL)) > 0) {
		int event = status >> 16;

		*hold = (struct hold){ .thread = thread, .signal = WSTOPSIG(status), .wait_status = status };
		if (!WIFSTOPPED(status)) {
			hold->kind = HOLD_EXITED;
		} else if (!event) {
			hold->kind = HOLD_SIGNAL;
			return true;
		} else if (event == PTRACE_EVENT_STOP && hold->signal != SIGTRAP) {
			hold->kind = HOLD_STOPPED;
			ptrace(PTRACE_LISTEN, thread, NULL, NULL);
		} else if (event == PTRACE_EVENT_EXEC && thread == pid) {
			hold->kind = HOLD_EXEC;
		} else {
			hold_release(thread, 0);
			continue;
		}
		if (thread == pid)
			return true;
	}
	return false;
}

void hold_release(int thread, int signal)
{
	ptrace(PTRACE_CONT, thread, NULL, (long)signal);
}
