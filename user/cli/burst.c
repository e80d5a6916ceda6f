#include "cli/burst.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/attach.h"
#include "target/proc.h"

#define PREFIX "heapdelta-watch-"
#define CAPTURE_PATTERN "^" PREFIX "\\d{8}T\\d{6}\\.\\d{6}Z-.*-\\d+\\.db$"

/* Names sort by time. */
static char *capture_path(const char *folder, const char *name, int pid)
{
	g_autoptr(GDateTime) now = g_date_time_new_now_utc();
	g_autofree char *time = g_date_time_format(now, "%Y%m%dT%H%M%S.%fZ");
	g_autofree char *plain = tracing_plain_name(name);

	return g_strdup_printf("%s/" PREFIX "%s-%s-%d.db", folder, time, plain, pid);
}

static G_NORETURN void end_child(struct tracing *tracing, const GError *error)
{
	int status = error ? error_report(error) : 0;

	tracing_clear(tracing);
	_exit(status);
}

static bool has_succeeded(int child)
{
	int status;

	return child > 0 && waitpid(child, &status, 0) == child && !status;
}

bool burst_is_possible(struct tracing *tracing, const char *folder)
{
	GError *error = NULL;
	int child = fork();

	if (child)
		return has_succeeded(child);
	tracing->output = capture_path(folder, "trial", getpid());
	tracing_prepare(tracing, NULL, 0, &error);
	end_child(tracing, error);
}

static G_NORETURN void be_burst(const struct burst *burst, struct tracing *tracing)
{
	g_autoptr(GArray) pids = array_new(sizeof(int), NULL);
	GError *error = NULL;

	prctl(PR_SET_PDEATHSIG, SIGTERM);
	g_array_append_val(pids, burst->finding->pid);
	tracing->output = g_strdup(burst->capture);
	tracing->quiet = true;
	if (attach_to(tracing, pids, &error)) {
		g_autoptr(report) report = tracing_report(tracing, &error);

		if (report)
			finding_from_report(burst->finding, report);
		burst->finding->verdict = tracing->verdict;
	}
	end_child(tracing, error);
}

static void burst_clear(struct burst *burst)
{
	munmap(burst->finding, sizeof(*burst->finding));
	close_fd(&burst->process);
	g_clear_pointer(&burst->capture, g_free);
}

bool burst_start(struct burst *burst, struct tracing *tracing, const char *folder, int pid, GError **error)
{
	g_autofree char *name = proc_name(pid);

	burst->finding = mmap(NULL, sizeof(*burst->finding), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (burst->finding != MAP_FAILED) {
		burst->finding->pid = pid;
		g_strlcpy(burst->finding->name, name, sizeof(burst->finding->name));
		burst->capture = capture_path(folder, name, pid);
		burst->child = fork();
		if (!burst->child)
			be_burst(burst, tracing);
		burst->process = pidfd_open(burst->child, 0);
	}
	if (burst->process >= 0)
		return true;
	set_error(error, "cannot start a burst (%s): raise the limits on processes and memory", g_strerror(errno));
	burst_clear(burst);
	return false;
}

static void say_culprit(const struct finding *found, const char *capture)
{
	const char *doubt = found->complete ? "" : ", which is incomplete,";

	if (*found->function)
		say("%s (pid %d) kept %s bytes in %.1f s, led by %s (%s); the capture%s is %s", found->name, found->pid,
		    grouped(found->kept_bytes), found->seconds, found->function,
		    *found->place ? found->place : "generated code", doubt, capture);
	else
		say("%s (pid %d) was seen to keep nothing in %.1f s; the capture%s is %s", found->name, found->pid,
		    found->seconds, doubt, capture);
}

bool burst_finish(struct burst *burst, struct finding *finding)
{
	bool succeeded = has_succeeded(burst->child);

	*finding = *burst->finding;
	if (succeeded)
		say_culprit(finding, burst->capture);
	else
		say("the burst on %s (pid %d) failed, and watching goes on", finding->name, finding->pid);
	burst_clear(burst);
	return succeeded;
}

static int by_name(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

void burst_prune(const char *folder, guint kept)
{
	g_autoptr(GDir) directory = g_dir_open(folder, 0, NULL);
	g_autoptr(GPtrArray) captures = g_ptr_array_new_with_free_func(g_free);

	for (const char *name; directory && (name = g_dir_read_name(directory));)
		if (g_regex_match_simple(CAPTURE_PATTERN, name, G_REGEX_RAW, 0))
			g_ptr_array_add(captures, g_build_filename(folder, name, NULL));
	g_ptr_array_sort(captures, by_name);
	for (guint i = 0; i + kept < captures->len; i++) {
		g_autofree char *journal = g_strconcat(g_ptr_array_index(captures, i), "-journal", NULL);

		unlink(g_ptr_array_index(captures, i));
		unlink(journal);
	}
}
