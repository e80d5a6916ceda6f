#include "target/relay.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/error.h"

struct relay {
	int command_pid;
	int signals;
	int witness, witness_pid;
	int stop_signal; /* that the job was sent, and heapdelta has not obeyed yet */
};

static const struct timespec at_once;

static sigset_t only(int number)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, number);
	return set;
}

/*
 * Nothing in a signal tells whether it went to one process or to its group, and so to the command as well. An
 * idle child in the group does tell: the kernel signals a group's newest member first.
 */
static G_NORETURN void be_witness(int channel)
{
	unsigned char number;

	prctl(PR_SET_NAME, "signal-witness"); /* or `pkill heapdelta` would look like a signal to the group */
	dup2(channel, 0);
	close_range(1, ~0u, 0);
	while (read(0, &number, 1) == 1) {
		sigset_t asked = only(number);
		bool seen = sigtimedwait(&asked, NULL, &at_once) > 0;

		send(0, &seen, 1, MSG_NOSIGNAL);
	}
	_exit(0);
}

static bool went_to_group(const struct relay *relay, unsigned char number)
{
	bool seen;

	return send(relay->witness, &number, 1, MSG_NOSIGNAL) == 1 && read(relay->witness, &seen, 1) == 1 && seen;
}

struct relay *relay_create(int command_pid)
{
	struct relay *relay = g_new0(struct relay, 1);
	sigset_t set = only(SIGCHLD);
	int ends[2] = { -1, -1 };

	if (command_pid)
		sigfillset(&set);
	sigdelset(&set, SIGBUS); /* see file_view.h */
	sigprocmask(SIG_BLOCK, &set, NULL);
	if (command_pid && !socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)) {
		relay->witness_pid = fork();
		if (!relay->witness_pid)
			be_witness(ends[1]);
		close(ends[1]);
	}
	relay->command_pid = command_pid;
	relay->witness = ends[0];
	relay->signals = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
	return relay;
}

void relay_destroy(struct relay *relay)
{
	struct signalfd_siginfo stale;
	sigset_t interrupts = only(SIGINT);

	while (read(relay->signals, &stale, sizeof(stale)) > 0)
		;
	sigaddset(&interrupts, SIGTERM);
	sigaddset(&interrupts, SIGQUIT);
	sigprocmask(SIG_UNBLOCK, &interrupts, NULL);
	close_fd(&relay->signals);
	close_fd(&relay->witness);
	if (relay->witness_pid > 0)
		waitpid(relay->witness_pid, NULL, 0);
	g_free(relay);
}

int relay_fd(const struct relay *relay)
{
	return relay->signals;
}

void relay_pass_on(struct relay *relay)
{
	struct signalfd_siginfo info;

	while (read(relay->signals, &info, sizeof(info)) == sizeof(info)) {
		int number = (int)info.ssi_signo, sender = (int)info.ssi_pid;

		/* heapdelta is the sender of its own SIGPIPE. */
		if (number == SIGCHLD || sender == getpid())
			continue;
		if (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU || number == SIGCONT)
			relay->stop_signal = number == SIGCONT ? 0 : number;

		bool arrived = went_to_group(relay, number) && getpgid(relay->command_pid) == getpgrp();

		if (!arrived && sender != relay->command_pid)
			kill(relay->command_pid, number);
	}
}

void relay_command_stopped(struct relay *relay)
{
	if (!relay->stop_signal)
		return;

	sigset_t stop = only(relay->stop_signal);

	raise(relay->stop_signal);
	relay->stop_signal = 0;
	sigprocmask(SIG_UNBLOCK, &stop, NULL);
	sigprocmask(SIG_BLOCK, &stop, NULL);
}

bool relay_reap(struct relay *relay, int *wait_status)
{
	int changed;

	relay_pass_on(relay);
	while ((changed = waitpid(relay->command_pid, wait_status, WNOHANG | WUNTRACED)) > 0 &&
	       WIFSTOPPED(*wait_status)) {
		relay_pass_on(relay);
		relay_command_stopped(relay);
	}
	if (changed < 0)
		*wait_status = W_EXITCODE(STATUS_FAILED, 0);
	return changed;
}
