#include "target/raise.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "target/relay.h"

enum { HANDOVER_FRONT, HANDOVER_COMMAND, HANDOVER_GATE, HANDOVER_CHANNEL, HANDOVER_FIELDS };

static bool run_sudo(char **argv, const struct command *command, int channel)
{
	g_autofree char *option = g_strdup_printf("--raised=%d,%d,%d,%d,%s:%s", getpid(), command->pid, command->gate,
						  channel, command->filter ?: "", command->program);
	g_auto(GStrv) sudo = sudo_command(argv, option);
	int pid, status;
	int cause = posix_spawnp(&pid, sudo[0], NULL, NULL, sudo, environ);

	if (cause) {
		say(SUDO_FAILURE, g_strerror(cause));
		return false;
	}
	if (waitpid(pid, &status, 0) < 0)
		return false;
	if (status && command_status(status) != STATUS_FAILED)
		say("sudo did not start the tracer: get the right to use sudo, or run heapdelta as root");
	return !status;
}

/* Passes signals on until the command has ended, and returns its wait status. */
static int wait_for_command(struct relay *relay)
{
	int status;

	while (!relay_reap(relay, &status))
		poll(&(struct pollfd){ relay_fd(relay), POLLIN, 0 }, 1, -1);
	return status;
}

int raise_tracer(char **argv, struct command *command)
{
	int channel[2];
	unsigned char verdict;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel) || !run_sudo(argv, command, channel[1]))
		return STATUS_FAILED;
	close_fd(&command->gate);
	close_fd(&channel[1]);

	struct relay *relay = relay_create(command->pid);

	send(channel[0], "", 1, MSG_NOSIGNAL);

	int wait_status = wait_for_command(relay), status = command_status(wait_status);

	send(channel[0], &wait_status, sizeof(wait_status), MSG_NOSIGNAL);
	relay_destroy(relay);
	if (read(channel[0], &verdict, 1) == 1)
		return verdict;
	say("the tracer died, so the capture is incomplete; the command ended with status %d", status);
	return status ? status : STATUS_FAILED;
}

/* The filter's path has no colon. */
static void take_paths(struct command *command, const char *both)
{
	g_auto(GStrv) paths = g_strsplit(both, ":", 2);

	command->filter = paths[0] && *paths[0] ? g_intern_string(paths[0]) : NULL;
	command->program = g_intern_string(paths[0] && paths[1] ? paths[1] : "");
}

bool raise_take_over(const char *handover, struct command *command, int *front, GError **error)
{
	g_auto(GStrv) words = g_strsplit(handover, ",", HANDOVER_FIELDS + 1);
	int fields[HANDOVER_FIELDS] = { 0 };
	char go;

	for (int i = 0; i < HANDOVER_FIELDS && words[i]; i++)
		fields[i] = (int)g_ascii_strtoll(words[i], NULL, 10);

	auto_fd process = pidfd_open(fields[HANDOVER_FRONT], 0);
	auto_fd messages = pidfd_getfd(process, STDERR_FILENO, 0);
	auto_fd null = open("/dev/null", O_RDWR | O_CLOEXEC);

	if (g_strv_length(words) > HANDOVER_FIELDS)
		take_paths(command, words[HANDOVER_FIELDS]);
	command->pid = fields[HANDOVER_COMMAND];
	command->gate = pidfd_getfd(process, fields[HANDOVER_GATE], 0);
	*front = pidfd_getfd(process, fields[HANDOVER_CHANNEL], 0);
	if (messages < 0 || command->gate < 0 || *front < 0 || command->pid <= 0)
		return fail(error, "cannot take the command over (%s): in a container, add --cap-add SYS_PTRACE",
			    g_strerror(errno));

	int child = fork();

	if (child < 0)
		return fail(error, "cannot start the tracer (%s): raise the limit on processes", g_strerror(errno));
	if (child) {
		/* sudo hangs up its own terminal as it ends, so wait until the child has left it. */
		while (getsid(child) == getsid(0))
			g_usleep(200);
		_exit(0);
	}
	setsid();
	dup2(null, STDIN_FILENO);
	dup2(null, STDOUT_FILENO);
	dup2(messages, STDERR_FILENO);
	if (read(*front, &go, 1) != 1)
		_exit(STATUS_FAILED);
	return true;
}

int raise_command_status(int front)
{
	int wait_status;

	return recv(front, &wait_status, sizeof(wait_status), MSG_WAITALL) == sizeof(wait_status) ? wait_status : 0;
}

void raise_finish(int front, int status)
{
	unsigned char verdict = status;

	send(front, &verdict, 1, MSG_NOSIGNAL);
}
