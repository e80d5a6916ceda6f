/* heapdelta mark */
#include <errno.h>
#include <string.h>
#include <sys/pidfd.h>

#include "cli/commands.h"
#include "cli/options.h"
#include "target/mark_channel.h"

static bool mark(char **argv, GError **error)
{
	g_autoptr(GOptionContext) context = g_option_context_new("LABEL");
	g_autofree char *typed_pid = NULL;
	const GOptionEntry entries[] = {
		{ "pid", 0, 0, G_OPTION_ARG_FILENAME, &typed_pid, "In this process, not in all of the caller's run",
		  "PID" },
		{ NULL },
	};

	g_option_context_add_main_entries(context, entries, NULL);

	g_auto(GStrv) labels = options_parse(context, argv, error);

	if (!labels)
		return false;
	if (g_strv_length(labels) != 1)
		return fail(error, "mark takes one label: heapdelta mark LABEL [--pid PID]");
	if (strlen(labels[0]) > MAX_LABEL)
		return fail(error, "the label is too long: give at most %d bytes", MAX_LABEL);

	int pid = typed_pid ? options_pid(typed_pid, error) : 0;
	auto_fd process = pid ? pidfd_open(pid, 0) : -1;

	if (typed_pid && process < 0)
		return pid &&
		       fail(error, "cannot open process %d (%s): find its pid with pgrep", pid, g_strerror(errno));

	enum mark_answer answer = mark_channel_ask(labels[0], process);

	if (answer == MARK_PLACED)
		return true;
	if (answer == MARK_DENIED)
		return fail(error, "process %d is traced for another user: run mark as that user, or as root", pid);
	if (pid)
		return fail(error, "no running tracer is counting process %d: start `heapdelta attach %d` first", pid,
			    pid);
	return fail(error, "this command is under no `heapdelta run` that is tracing: name a process with --pid");
}

int command_mark(char **argv)
{
	g_autoptr(GError) error = NULL;

	return mark(argv, &error) ? 0 : error_report(error);
}
