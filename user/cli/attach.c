/* heapdelta attach */
#include <errno.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/pidfd.h>
#include <sys/signalfd.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/tracing.h"
#include "target/proc.h"

static bool parse_pids(char **words, GArray *pids, GError **error)
{
	if (!*words)
		return fail(error, "attach needs a process: heapdelta attach [OPTION...] PID...");
	for (; *words; words++) {
		guint64 number;

		if (!g_ascii_string_to_unsigned(g_strstrip(*words), 10, 1, G_MAXINT, &number, NULL))
			return fail(error, "'%s' is not a pid: find the process's number with pgrep", *words);

		int pid = (int)proc_status((int)number).pid; /* a thread stands for its process */
		bool repeated = false;

		if (pid < 0)
			return fail(error, "there is no process %s: find its pid with pgrep", *words);
		if (pid == getpid())
			return fail(error, "process %d is heapdelta itself: give the target's pid", pid);
		array_for_each(int, other, pids)
			repeated |= *other == pid;
		if (!repeated)
			g_array_append_val(pids, pid);
	}
	return true;
}

/* Blocks them too, so call it before any thread starts. */
static int stop_signals(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	sigaddset(&set, SIGHUP);
	sigprocmask(SIG_BLOCK, &set, NULL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	return signalfd(-1, &set, SFD_CLOEXEC);
}

/* The descriptor stays open until heapdelta exits. */
static void watch(int events, int fd, struct tracee *tracee)
{
	epoll_ctl(events, EPOLL_CTL_ADD, fd, &(struct epoll_event){ EPOLLIN | EPOLLONESHOT, { .ptr = tracee } });
}

static bool join_all(struct tracing *tracing, const GArray *pids, int events, GError **error)
{
	array_for_each(int, pid, pids) {
		int process = pidfd_open(*pid, 0);

		if (process < 0)
			return fail(error, "cannot attach to process %d (%s): find its pid with pgrep", *pid,
				    g_strerror(errno));

		struct tracee *tracee = tracee_create(tracing->tracer, *pid, false);

		g_ptr_array_add(tracing->tracees, tracee);
		watch(events, process, tracee);
		if (!tracee_begin_image(tracee, error))
			return false;
	}
	return marks_check_found(tracing->marks, false, error) && tracing_begin(tracing, error);
}

static bool attach(struct tracing *tracing, const GArray *pids, GError **error)
{
	int first = g_array_index(pids, int, 0);
	g_auto(GStrv) command = proc_command(first);
	auto_fd signals = stop_signals();
	auto_fd events = epoll_create1(EPOLL_CLOEXEC);
	struct epoll_event event;

	watch(events, signals, NULL);
	if (!tracing_prepare(tracing, command[0] ?: "process", first, error) || !join_all(tracing, pids, events, error))
		return false;
	say("ready");
	while (tracing->tracees->len) {
		tracing_wait(tracing, events);
		if (epoll_wait(events, &event, 1, 0) != 1)
			continue;
		if (!event.data.ptr)
			break;
		g_ptr_array_remove(tracing->tracees, event.data.ptr);
	}
	return tracing_finish(tracing, error);
}

int command_attach(char **argv)
{
	g_autoptr(GOptionContext) context = g_option_context_new("PID...");
	g_auto(tracing) tracing = { 0 };
	g_autoptr(GArray) pids = array_new(sizeof(int), NULL);
	g_autoptr(GError) error = NULL;

	if (!tracing_parse(&tracing, context, argv, &error) || !parse_pids(tracing.operands, pids, &error))
		return error_report(error);
	if (tracing.sudo) {
		g_auto(GStrv) sudo = sudo_command(argv, NULL);

		execvp(sudo[0], sudo);
		say(SUDO_FAILURE, g_strerror(errno));
		return STATUS_FAILED;
	}
	if (!attach(&tracing, pids, &error))
		return error_report(error);
	tracing_say_done(&tracing);
	return 0;
}
