#include "cli/tracing.h"

#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>

#include "base/descriptors.h"
#include "base/progress.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/output.h"
#include "report/judgement.h"
#include "target/proc.h"

#define LONGEST_NAME 64
#define CHECK_PERIOD_NS (250 * NS_PER_MS)

void tracing_clear(struct tracing *tracing)
{
	g_clear_pointer(&tracing->live, live_stop);
	g_clear_pointer(&tracing->mark_server, mark_server_destroy);
	g_clear_pointer(&tracing->answerer, answerer_destroy);
	g_clear_pointer(&tracing->tracees, tracees_destroy);
	g_clear_pointer(&tracing->tracer, tracer_destroy);
	g_clear_pointer(&tracing->writer, capture_writer_destroy);
	g_clear_pointer(&tracing->options.marks, g_array_unref);
	g_clear_pointer(&tracing->options.packs, packs_destroy);
	g_clear_pointer(&tracing->pack_files, g_strfreev);
	g_clear_pointer(&tracing->operands, g_strfreev);
	g_clear_pointer(&tracing->output, g_free);
	g_clear_pointer(&tracing->options.library, g_free);
	g_clear_pointer(&tracing->options.filter, g_free);
	g_clear_pointer(&tracing->conclusion, g_free);
	gate_clear(&tracing->gate);
	view_options_clear(&tracing->view);
}

int tracing_stop_signals(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	sigaddset(&set, SIGHUP);
	sigprocmask(SIG_BLOCK, &set, NULL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	return signalfd(-1, &set, SFD_CLOEXEC);
}

char *tracing_plain_name(const char *name)
{
	return g_strcanon(g_strndup(name, LONGEST_NAME), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-.", '_');
}

static struct method method_of(const struct tracing *tracing)
{
	return (struct method){ tracing->options.scope == SCOPE_SYSTEM,
				tracing->options.without_heap,
				tracing->sample_bytes,
				tracing->python_objects,
				tracing->options.library,
				tracing->options.timeline_bytes };
}

static bool check_rules(const struct tracing *tracing, GError **error)
{
	struct method method = method_of(tracing);

	for (int rule = 0; rule < RULES; rule++) {
		g_autofree char *obstacle =
			rules_obstacle(tracing->gate.rules, rule, &method, &tracing->view.selection.families);

		if (obstacle)
			return fail(error, "%s", obstacle);
	}
	for (char **pack = tracing->pack_files; pack && *pack; pack++)
		if (!output_spares(tracing->output, *pack, error))
			return false;
	return output_spares(tracing->output, tracing->gate.baseline_path, error) &&
	       output_spares(tracing->output, tracing->gate.rules_path, error) &&
	       view_options_spared(&tracing->view, tracing->output, error);
}

static void pass_question(const struct asker *asker, const char *text, void *data)
{
	const struct tracing *tracing = data;

	if (tracing->begun)
		answerer_take(tracing->answerer, asker, text);
}

bool tracing_prepare(struct tracing *tracing, const char *name, int pid, GError **error)
{
	struct caller caller = caller_find();
	struct method method = method_of(tracing);
	g_autofree char *base = tracing->output ? NULL : g_path_get_basename(name);
	g_autofree char *plain = base ? tracing_plain_name(base) : NULL;

	if (plain)
		tracing->output = g_strdup_printf("heapdelta-%s-%d.db", plain, pid);
	if (!check_rules(tracing, error))
		return false;
	/* Rights first: their lack is often why the capture cannot be written either. */
	tracing->options.limits.few_blocks = tracing->sample_bytes || tracing->options.without_heap;
	tracing->tracer = tracer_create(&tracing->options, error);
	if (!tracing->tracer)
		return false;
	tracing->tracees = tracees_create(tracing->tracer);
	tracing->writer = capture_writer_create(tracing->output, &method, caller.uid, caller.gid, error);
	if (!tracing->writer)
		return false;
	tracing->answerer = answerer_create(tracing->tracer, tracing->output, capture_writer_files(tracing->writer),
					    method, tracing->is_run && !tracing->duration_ns);
	tracing->mark_server = mark_server_create(tracing->tracees, caller.through_sudo ? caller.uid : getuid(),
						  pass_question, tracing, error);
	return tracing->mark_server;
}

bool tracing_begin(struct tracing *tracing, GError **error)
{
	int64_t now = now_ns();

	tracing->deadline_ns = tracing->duration_ns ? now + tracing->duration_ns : 0;
	tracing->next_marker_ns = tracing->period_ns ? now + tracing->period_ns : 0;
	tracing->begun = recorder_publish(tracing->tracer->recorder, tracing->writer, error);
	return tracing->begun;
}

static void mark_by_timer(void *pid, void *tracee, void *unused)
{
	tracee_mark(tracee, SOURCE_TIMER, NULL);
}

static void mark_by_key(void *pid, void *tracee, void *unused)
{
	tracee_mark(tracee, SOURCE_SHELL, "key");
}

/* The view starts here, after the line that says that tracing is ready. */
static void attend_to_view(struct tracing *tracing)
{
	if (!tracing->is_live || !tracing->begun || tracing->tracees->stopped)
		return;
	tracing->live = tracing->live ?: live_start(tracing->tracer, tracing->view.selection.own);

	unsigned wishes = live_take_wishes(tracing->live);

	if (wishes & WISH_MARKER)
		g_hash_table_foreach(tracing->tracees->by_pid, mark_by_key, NULL);
	if (wishes & WISH_STOP)
		tracing_stop(tracing);
}

static void check(void *pid, void *tracee, void *unused)
{
	tracee_check(tracee);
}

/* A target decides how many stacks, handles and code objects there are to remember. */
static void check_own_needs(struct tracing *tracing)
{
	struct collector *collector = tracing->tracer->collector;
	struct proc_status own = proc_status(getpid());

	if (!tracing->lacks_descriptors && descriptors_ran_out()) {
		tracing->lacks_descriptors = true;
		collector_warn_of_all(
			collector, "descriptors", true,
			"the tracer ran out of open files, and may have missed libraries and processes: raise the hard limit");
	}
	if (!tracing->tracees->stopped &&
	    own.rss_bytes - own.file_bytes > (tracing->max_memory ?: sysconf(_SC_PHYS_PAGES) / 2 * getpagesize())) {
		collector_warn_of_all(
			collector, "tracer-memory", true,
			"tracing stopped early, since the tracer had all the memory that it may take: raise --max-memory");
		tracing_stop(tracing);
	}
}

static void act_on_timers(struct tracing *tracing)
{
	int64_t now = now_ns();

	/* A notice can be lost to a full ring. */
	if (now >= tracing->next_check_ns) {
		check_own_needs(tracing);
		g_hash_table_foreach(tracing->tracees->by_pid, check, NULL);
		tracees_catch_up(tracing->tracees);
		tracing->next_check_ns = now + CHECK_PERIOD_NS;
	}
	if (tracing->next_marker_ns && now >= tracing->next_marker_ns) {
		g_hash_table_foreach(tracing->tracees->by_pid, mark_by_timer, NULL);
		/* Periods that were slept through get no marker of their own. */
		tracing->next_marker_ns =
			now + tracing->period_ns - (now - tracing->next_marker_ns) % tracing->period_ns;
	}
	if ((tracing->deadline_ns && now >= tracing->deadline_ns) || recorder_failed(tracing->tracer->recorder))
		tracing_stop(tracing);
}

bool tracing_serve(struct tracing *tracing, int fd)
{
	enum { GIVEN, NOTICES, MARKS };
	struct pollfd fds[] = {
		[GIVEN] = { fd, POLLIN, 0 },
		[NOTICES] = { collector_notice_fd(tracing->tracer->collector), POLLIN, 0 },
		[MARKS] = { tracing->mark_server ? mark_server_fd(tracing->mark_server) : -1, POLLIN, 0 },
	};
	int64_t until = MIN(tracing->next_check_ns,
			    MIN(tracing->deadline_ns ?: G_MAXINT64, tracing->next_marker_ns ?: G_MAXINT64));
	int64_t wait_ns = fd < 0 ? 0 : until - now_ns();
	eventfd_t count;

	ppoll(fds, G_N_ELEMENTS(fds), &(struct timespec){ .tv_nsec = MAX(wait_ns, 0) }, NULL);
	if (fds[NOTICES].revents && !eventfd_read(fds[NOTICES].fd, &count))
		tracees_catch_up(tracing->tracees);
	if (fds[MARKS].revents)
		mark_server_serve(tracing->mark_server);
	act_on_timers(tracing);
	attend_to_view(tracing);
	return fds[GIVEN].revents;
}

void tracing_stop(struct tracing *tracing)
{
	g_autoptr(GError) missing = NULL;

	if (tracing->tracees->stopped)
		return;
	tracing->deadline_ns = tracing->next_marker_ns = 0;
	g_clear_pointer(&tracing->mark_server, mark_server_destroy);
	tracees_stop(tracing->tracees);
	g_clear_pointer(&tracing->live, live_stop);
	if (!marks_check_found(tracing->options.marks, false, &missing))
		collector_warn_of_all(tracing->tracer->collector, "no-such-symbol", true, missing->message);
	g_clear_error(&missing);
	if (!packs_check_found(tracing->options.packs, &missing))
		collector_warn_of_all(tracing->tracer->collector, "pack-unmatched", false, missing->message);
}

static void warn_of_silent_marks(struct tracing *tracing)
{
	array_for_each(struct mark, mark, tracing->options.marks) {
		g_autofree char *message = g_strdup_printf(
			"%s never placed a marker: name a function that the program calls, and that is not inlined",
			mark->symbol);

		if (mark->found && !mark->fired)
			collector_warn_of_all(tracing->tracer->collector, "marker-unfired", false, message);
	}
}

static void judge(struct tracing *tracing, const struct report *report)
{
	g_autoptr(verdict) verdict = gate_judge(&tracing->gate, report);

	fputc('\n', stderr);
	judgement_text(&(struct judgement){ report, verdict, .follows_report = true }, stderr);
	tracing->verdict = verdict_status(verdict);
	tracing->conclusion = judgement_sentence(verdict);
}

struct report *tracing_report(const struct tracing *tracing, GError **error)
{
	return report_select(capture_read_files(capture_writer_files(tracing->writer), tracing->output, 0, error),
			     &tracing->view.selection, error);
}

bool tracing_finish(struct tracing *tracing, GError **error)
{
	tracing_stop(tracing);
	check_own_needs(tracing);

	struct progress *progress = progress_begin("naming frames and writing the capture");

	g_clear_pointer(&tracing->answerer, answerer_destroy);
	collector_flush(tracing->tracer->collector);
	warn_of_silent_marks(tracing);

	bool written = recorder_finish(tracing->tracer->recorder, error);
	g_autoptr(report) report = tracing_report(tracing, written ? error : NULL);

	progress_end(progress);
	if (report) {
		fputc('\n', stderr);
		report_text(report, stderr);
	}
	if (report && rules_have_any(tracing->gate.rules))
		judge(tracing, report);
	return written && report && marks_check_found(tracing->options.marks, false, error);
}

int tracing_conclude(const struct tracing *tracing, const GError *error)
{
	int status = error ? error_report(error) : tracing->verdict;

	if (error && tracing->verdict != STATUS_BROKEN)
		return status;
	if (tracing->verdict)
		say("%s; the capture is %s", tracing->conclusion, tracing->output);
	else
		say("done%s%s; the capture is %s", tracing->conclusion ? ", and " : "", tracing->conclusion ?: "",
		    tracing->output);
	return tracing->verdict;
}
