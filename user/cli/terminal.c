#include "cli/terminal.h"

#include <curses.h>
#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <termios.h>

#include "base/cleanup.h"

struct terminal {
	SCREEN *screen;
	FILE *file;
	locale_t locale;
	int guard; /* a byte here dismisses the guard */
};

static const char *capability(const char *name)
{
	const char *text = tigetstr(name);

	return text && text != (char *)-1 ? text : "";
}

/* A process that outlives the tracer, since nothing else could act after a SIGKILL. */
static int post_guard(const struct termios *usual)
{
	g_autofree char *leaving =
		g_strconcat(capability("sgr0"), capability("rmkx"), capability("cnorm"), capability("rmcup"), NULL);
	int ends[2];
	char dismissal;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return -1;

	int child = fork();

	if (child) {
		close(ends[0]);
		if (child > 0)
			waitpid(child, NULL, __WNOTHREAD);
		return ends[1];
	}
	if (fork())
		_exit(0);
	setsid();
	dup2(ends[0], STDIN_FILENO);
	close(STDOUT_FILENO);
	close_range(STDERR_FILENO + 1, ~0u, 0); /* or the probes would stay as long as it does */
	if (read(STDIN_FILENO, &dismissal, 1) != 1 && !tcsetattr(STDERR_FILENO, TCSANOW, usual))
		_exit(write(STDERR_FILENO, leaving, strlen(leaving)) < 0);
	_exit(0);
}

/* Stopped, it could not give the terminal back. */
static void disable_suspension(void)
{
	struct termios modes;

	tcgetattr(STDERR_FILENO, &modes);
	modes.c_cc[VSUSP] = _POSIX_VDISABLE;
	tcsetattr(STDERR_FILENO, TCSANOW, &modes);
}

struct terminal *terminal_take(void)
{
	struct termios usual;
	int foreground = tcgetpgrp(STDERR_FILENO);

	if (tcgetattr(STDERR_FILENO, &usual) || (foreground > 0 && foreground != getpgrp()))
		return NULL;

	struct terminal *terminal = g_new(struct terminal, 1);

	*terminal = (struct terminal){ .file = fdopen(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0), "w"),
				       .locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL),
				       .guard = -1 };
	uselocale(terminal->locale);
	terminal->screen = terminal->file ? newterm(NULL, terminal->file, terminal->file) : NULL;
	if (!terminal->screen || !*capability("cup")) {
		terminal_give_back(terminal);
		return NULL;
	}
	terminal->guard = post_guard(&usual);
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, true);
	set_escdelay(50);
	disable_suspension();
	return terminal;
}

void terminal_give_back(struct terminal *terminal)
{
	if (terminal->screen) {
		endwin();
		delscreen(terminal->screen);
	}
	send(terminal->guard, "", 1, MSG_NOSIGNAL);
	close_fd(&terminal->guard);
	g_clear_pointer(&terminal->file, fclose);
	uselocale(LC_GLOBAL_LOCALE);
	g_clear_pointer(&terminal->locale, freelocale);
	g_free(terminal);
}

void terminal_fit(void)
{
	struct winsize size;

	if (!ioctl(STDERR_FILENO, TIOCGWINSZ, &size) && size.ws_row && is_term_resized(size.ws_row, size.ws_col))
		resizeterm(size.ws_row, size.ws_col);
}
