/* heapdelta doctor */
#include <linux/capability.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "base/text.h"
#include "cli/checkup.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "target/hold.h"
#include "target/sudo.h"
#include "trace/tracees.h"

static const struct {
	int number;
	const char *name;
	const char *before; /* only kernels older than this need it */
} capabilities[] = {
	{ CAP_BPF, "BPF" },
	{ CAP_PERFMON, "PERFMON" },
	{ CAP_SYS_PTRACE, "SYS_PTRACE" },
	{ CAP_CHECKPOINT_RESTORE, "CHECKPOINT_RESTORE" },
	{ CAP_DAC_READ_SEARCH, "DAC_READ_SEARCH" },
	{ CAP_SYS_ADMIN, "SYS_ADMIN", "6.10" }, /* for perf links */
};

static bool check_kernel(const char *release)
{
	bool recent = strverscmp(release, "6.1") >= 0, described = !access(KERNEL_BTF, R_OK);

	checkup_line(recent ? GRADE_OK : GRADE_FAIL, "kernel", "Linux %s%s", release,
		     recent ? "" : ": use 6.1 or later");
	checkup_line(described ? GRADE_OK : GRADE_FAIL, "BTF", KERNEL_BTF "%s",
		     described ? "" : " is missing: mount /sys, or boot a kernel with CONFIG_DEBUG_INFO_BTF=y");
	return recent && described;
}

/* The trial decides, since a capability means nothing in a user namespace, and SYS_ADMIN stands for most. */
static void check_rights(const char *release)
{
	struct __user_cap_data_struct held[2] = { 0 };
	g_autoptr(GString) all = g_string_new(NULL);
	g_autoptr(GString) missing = g_string_new(NULL);
	g_autoptr(GString) flags = g_string_new(NULL);

	syscall(SYS_capget, &(struct __user_cap_header_struct){ _LINUX_CAPABILITY_VERSION_3 }, held);
	for (size_t i = 0; i < G_N_ELEMENTS(capabilities); i++) {
		int number = capabilities[i].number;

		if (capabilities[i].before && strverscmp(release, capabilities[i].before) >= 0)
			continue;
		g_string_append_printf(all, " CAP_%s", capabilities[i].name);
		g_string_append_printf(flags, " --cap-add %s", capabilities[i].name);
		if (!(held[CAP_TO_INDEX(number)].effective & CAP_TO_MASK(number)))
			g_string_append_printf(missing, " CAP_%s", capabilities[i].name);
	}
	if (missing->len)
		checkup_line(GRADE_NOTE, "rights", "add --sudo, run as root, or get%s", missing->str);
	else
		checkup_line(GRADE_OK, "rights", "%s; these would do:%s", geteuid() ? "enough capabilities" : "root",
			     all->str);
	checkup_line(GRADE_OK, "in Docker", "use --privileged, or%s; add --pid host to see the host's processes",
		     flags->str);
}

static G_NORETURN void be_subject(int channel)
{
	char word;

	while (read(channel, &word, 1) == 1) {
		g_free(g_malloc(1));
		send(channel, &word, 1, MSG_NOSIGNAL);
	}
	_exit(0);
}

static bool sees_a_call(struct tracer *tracer, int subject, int channel, GError **error)
{
	struct tracees *tracees = tracees_create(tracer);
	char word = 0;
	bool seen = tracees_join(tracees, subject, JOIN_RUNNING, error) &&
		    ((send(channel, &word, 1, MSG_NOSIGNAL) == 1 && read(channel, &word, 1) == 1 &&
		      tracees_find(tracees, subject)->image->walks) ||
		     fail(error, "the probes never fired: use a real kernel, not a sandbox's"));

	tracees_destroy(tracees);
	return seen;
}

static void describe_probes(const struct tracer *tracer)
{
	if (tracer->programs->multi)
		checkup_line(GRADE_OK, "uprobes", "uprobe_multi");
	else
		checkup_line(GRADE_NOTE, "uprobes",
			     "perf links, which are slow to remove: Linux 6.10 has uprobe_multi");
	if (tracer->uses_return_probes)
		checkup_line(GRADE_OK, "return probes", "safe under seccomp");
	else
		checkup_line(GRADE_NOTE, "return probes",
			     "a seccomp filter could kill for one, so slower probes are used: update the kernel");
}

/* Traces a child of its own. */
static bool check_tracing(void)
{
	g_autoptr(GArray) no_marks = marks_parse(NULL, NULL, NULL);
	struct tracer_options options = { SCOPE_PROCESS, { .max_blocks = 1024, .buffer_bytes = 1 << 20 }, no_marks };
	g_autoptr(GError) error = NULL;
	int ends[2];

	fflush(stdout);
	if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends))
		return checkup_line(GRADE_FAIL, "tracing", "no descriptor is left: raise the limit on open files");

	int subject = fork();

	close(ends[subject != 0]);
	if (!subject)
		be_subject(ends[1]);

	auto_fd channel = ends[0];
	g_autoptr(tracer) tracer = tracer_create(&options, &error);

	if (!tracer || !sees_a_call(tracer, subject, channel, &error))
		return checkup_line(GRADE_FAIL, "tracing", "%s", error->message);
	checkup_line(GRADE_OK, "tracing", "a trial on a child saw its malloc");
	describe_probes(tracer);
	if (hold_seize(subject, &error))
		checkup_line(GRADE_OK, "ptrace", "`run` can hold its command");
	else
		checkup_line(GRADE_NOTE, "ptrace", "%s", error->message);
	return true;
}

static bool parse(char **argv, int *pid, GError **error)
{
	g_autoptr(GOptionContext) context = g_option_context_new(NULL);
	g_autofree char *typed_pid = NULL;
	gboolean sudo = false;
	const GOptionEntry entries[] = {
		{ "pid", 0, 0, G_OPTION_ARG_FILENAME, &typed_pid, "Also look at this process", "PID" },
		{ "sudo", 0, 0, G_OPTION_ARG_NONE, &sudo, "Get root's rights through sudo" },
		{ NULL },
	};

	g_option_context_add_main_entries(context, entries, NULL);

	g_auto(GStrv) rest = options_parse(context, argv, error);

	if (!rest || (sudo && geteuid() && !sudo_become(argv, error)))
		return false;
	if (rest[0])
		return fail(error, "doctor takes no '%s': name a process with --pid", rest[0]);
	*pid = typed_pid ? options_pid(typed_pid, error) : 0;
	return !typed_pid || *pid;
}

int command_doctor(char **argv)
{
	g_autoptr(GError) error = NULL;
	struct utsname kernel;
	int pid = 0;

	if (!parse(argv, &pid, &error))
		return error_report(error);
	signal(SIGCHLD, SIG_DFL);
	uname(&kernel);

	bool well = check_kernel(kernel.release);

	check_rights(kernel.release);
	well &= check_tracing();
	well &= !pid || checkup_process(pid);
	fflush(stdout);
	if (!well)
		say("something stands in the way: see the lines that begin with FAIL");
	return well ? 0 : STATUS_FAILED;
}
