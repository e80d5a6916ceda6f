#include "target/command.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "target/preload.h"

static G_NORETURN void become_command(char **argv, const struct caller *caller, int gate)
{
	char go;

	if (read(gate, &go, 1) != 1)
		_exit(STATUS_FAILED);
	if (caller_become(caller))
		execvp(argv[0], argv);

	int cause = errno;

	send(gate, &cause, sizeof(cause), MSG_NOSIGNAL);
	_exit(STATUS_CANNOT_RUN);
}

/* Leaves the gate as descriptor 3. */
static int keep_only_gate(int gate)
{
	const int kept = STDERR_FILENO + 1;
	int moved = fcntl(gate, F_DUPFD, kept + 1);

	close(gate);
	dup3(moved, kept, O_CLOEXEC);
	close_range(kept + 1, ~0u, 0);

	int null = open("/dev/null", O_RDWR);

	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fd != STDERR_FILENO || fcntl(fd, F_GETFD) < 0)
			dup2(null, fd);
	if (null > STDERR_FILENO)
		close(null);
	return kept;
}

bool command_fork(char **argv, const struct caller *caller, const char *filter, struct command *command, GError **error)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return fail(error, "cannot start the command (%s): raise the limit on open files", g_strerror(errno));
	command->pid = fork();
	if (command->pid < 0)
		return fail(error, "cannot start the command (%s): raise the limit on processes", g_strerror(errno));
	if (!command->pid) {
		close(ends[0]);
		if (filter)
			preload_set_environment(filter);
		become_command(argv, caller, ends[1]);
	}
	close(ends[1]);

	g_autofree char *program = g_find_program_in_path(argv[0]);

	command->program = g_intern_string(program ?: "");
	command->filter = g_intern_string(filter);
	command->gate = keep_only_gate(ends[0]);
	signal(SIGCHLD, SIG_DFL); /* if it was inherited as ignored, the status would be thrown away */
	return true;
}

void command_release(const struct command *command)
{
	send(command->gate, "", 1, MSG_NOSIGNAL);
}

bool command_was_run(const struct command *command, const char *name, const struct caller *caller, GError **error)
{
	int cause;

	if (recv(command->gate, &cause, sizeof(cause), MSG_DONTWAIT) != sizeof(cause))
		return true;
	if (cause != ENOENT)
		g_set_error(error, HEAPDELTA_ERROR, STATUS_CANNOT_RUN,
			    "cannot run %s (%s): check that it is a program that this user may run", name,
			    g_strerror(cause));
	else if (caller->through_sudo && !strchr(name, '/'))
		g_set_error(
			error, HEAPDELTA_ERROR, STATUS_NOT_FOUND,
			"%s: command not found, and sudo resets PATH: leave out sudo and use `heapdelta run --sudo`",
			name);
	else
		g_set_error(error, HEAPDELTA_ERROR, STATUS_NOT_FOUND, "%s: command not found: check its name and PATH",
			    name);
	return false;
}

int command_status(int wait_status)
{
	return WIFSIGNALED(wait_status) ? STATUS_SIGNALLED + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}
