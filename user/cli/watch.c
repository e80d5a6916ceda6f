/* heapdelta watch */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/burst.h"
#include "cli/commands.h"
#include "cli/narrowing.h"
#include "report/prometheus.h"
#include "target/code_mappings.h"
#include "target/growers.h"
#include "target/proc.h"

#define ROUNDS_IN_BURST 8

typedef struct watch {
	/* From the options. */
	int64_t burst_ns, interval_ns, growth_bytes, back_off_ns, kept_captures;
	char *prometheus, *folder;
	struct tracing tracing; /* of each burst */

	struct selector *selector;
	struct growers *growers;
	struct burst burst;
	struct metrics metrics;
	bool metrics_failing;
	guint broken_bursts, doubtful_bursts;
} watch;

static const struct quantity quantities[] = {
	{ "burst", parse_time, "10s", "10ms", "1h", "Trace a process for this long (10s)", "TIME",
	  offsetof(struct watch, burst_ns) },
	{ "interval", parse_time, "2s", "10ms", "1d", "Read the resident sizes this often (2s)", "TIME",
	  offsetof(struct watch, interval_ns) },
	{ "growth", parse_size, "16M", "64k", "1024G",
	  "Trace a process once it has grown this much, in five steps (16M)", "SIZE",
	  offsetof(struct watch, growth_bytes) },
	{ "back-off", parse_time, "10m", "1ms", "3650d",
	  "Then leave it alone for this long, and twice that next time (10m)", "TIME",
	  offsetof(struct watch, back_off_ns) },
	{ "keep", parse_size, "10", "1", "100000", "Keep this many captures (10)", "N",
	  offsetof(struct watch, kept_captures) },
	{ NULL },
};

static void watch_clear(struct watch *watch)
{
	g_clear_pointer(&watch->growers, growers_destroy);
	g_clear_pointer(&watch->selector, selector_destroy);
	tracing_clear(&watch->tracing);
	g_free(watch->prometheus);
	g_free(watch->folder);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(watch, watch_clear)

static bool parse(struct watch *watch, char **argv, GError **error)
{
	g_autoptr(GOptionContext) context = g_option_context_new(NULL);
	struct caller caller = caller_find();
	g_autoptr(GPtrArray) texts = quantities_add(quantities, context);
	const GOptionEntry entries[] = {
		{ "prometheus", 0, 0, G_OPTION_ARG_FILENAME, &watch->prometheus,
		  "Keep this file current, for node_exporter's textfile collector", "FILE" },
		{ NULL },
	};

	g_option_context_add_main_entries(context, entries, NULL);
	g_option_context_set_summary(context,
				     "-o names the folder for the captures, and --duration ends the watching.");
	watch->selector = narrowing_parse(&watch->tracing, context, argv, error);
	if (!watch->selector || !quantities_read(quantities, texts, watch, error))
		return false;
	watch->folder = g_steal_pointer(&watch->tracing.output) ?: g_strdup(".");
	return g_file_test(watch->folder, G_FILE_TEST_IS_DIR) ||
	       (!g_mkdir_with_parents(watch->folder, 0755) && !lchown(watch->folder, caller.uid, caller.gid)) ||
	       fail(error, "cannot make the folder %s (%s): choose another place with -o", watch->folder,
		    g_strerror(errno));
}

static bool maps_file(int pid, const char *path)
{
	g_autoptr(GArray) mappings = proc_code_mappings(proc_live_thread(pid, 0));
	struct stat wanted, mapped;

	array_for_each(struct proc_mapping, mapping, mappings)
		if (!stat(path, &wanted) && !stat(mapping->link, &mapped) && mapped.st_dev == wanted.st_dev &&
		    mapped.st_ino == wanted.st_ino)
			return true;
	return false;
}

static void consider_burst(struct watch *watch)
{
	const char *library = watch->tracing.options.library;
	g_autoptr(GError) error = NULL;
	int64_t grown;
	int pid = watch->burst.process < 0 ? growers_take(watch->growers, &grown) : 0;

	if (!pid || (library && !maps_file(pid, library)))
		return;

	g_autofree char *name = proc_name(pid);

	say("%s (pid %d) has grown by %s bytes, and is being traced", name, pid, grouped(grown));
	if (!burst_start(&watch->burst, &watch->tracing, watch->folder, pid, &error))
		error_report(error);
}

static void finish_burst(struct watch *watch)
{
	struct finding finding;
	bool succeeded = burst_finish(&watch->burst, &finding);

	watch->doubtful_bursts += !succeeded || finding.verdict == STATUS_FAILED;
	if (succeeded)
		metrics_add_finding(&watch->metrics, &finding);
	else
		watch->metrics.failed_bursts++;
	watch->metrics.bursts++;
	watch->broken_bursts += finding.verdict == STATUS_BROKEN;
	burst_prune(watch->folder, watch->kept_captures);
}

/* A failure is told once, and watching goes on: the disk may have room again. */
static bool write_metrics(struct watch *watch)
{
	g_autoptr(GError) error = NULL;

	if (watch->prometheus && !metrics_write(&watch->metrics, watch->prometheus, &error) && !watch->metrics_failing)
		error_report(error);
	watch->metrics_failing = error;
	return !error;
}

static void keep_watch(struct watch *watch, int signals, int64_t deadline_ns)
{
	int64_t next_ns = now_ns() + watch->interval_ns;

	for (int64_t now = now_ns(); now < deadline_ns; now = now_ns()) {
		struct pollfd fds[] = { { signals, POLLIN, 0 }, { watch->burst.process, POLLIN, 0 } };
		int64_t wait_ns = MAX(MIN(next_ns, deadline_ns) - now, 0);

		ppoll(fds, G_N_ELEMENTS(fds), &(struct timespec){ wait_ns / NS_PER_S, wait_ns % NS_PER_S }, NULL);
		if (fds[0].revents)
			break;
		if (fds[1].revents)
			finish_burst(watch);
		if (now_ns() >= next_ns) {
			watch->metrics.processes = growers_scan(watch->growers);
			consider_burst(watch);
			next_ns = now_ns() + watch->interval_ns;
		}
		write_metrics(watch);
	}
	if (watch->burst.process >= 0) {
		kill(watch->burst.child, SIGTERM);
		finish_burst(watch);
		write_metrics(watch);
	}
}

static int conclude(const struct watch *watch)
{
	guint bursts = watch->metrics.bursts;

	if (watch->broken_bursts) {
		say("%u of %u bursts broke a rule", watch->broken_bursts, bursts);
		return STATUS_BROKEN;
	}
	if (watch->doubtful_bursts && rules_have_any(watch->tracing.gate.rules)) {
		say("%u of %u bursts saw too little to pass the rules", watch->doubtful_bursts, bursts);
		return STATUS_FAILED;
	}
	say("done after %u burst%s", bursts, plural(bursts));
	return 0;
}

int command_watch(char **argv)
{
	g_auto(watch) watch = { .burst.process = -1 };
	g_autoptr(GError) error = NULL;

	if (!parse(&watch, argv, &error))
		return error_report(error);

	auto_fd signals = tracing_stop_signals();
	struct tracing *tracing = &watch.tracing;
	int64_t duration_ns = tracing->duration_ns;

	tracing->options.scope = SCOPE_PROCESS;
	tracing->duration_ns = watch.burst_ns;
	if (!tracing->period_ns && !tracing->options.marks->len)
		tracing->period_ns = watch.burst_ns / ROUNDS_IN_BURST;
	if (!burst_is_possible(tracing, watch.folder))
		return STATUS_FAILED;
	watch.growers = growers_create(watch.selector, watch.growth_bytes, watch.back_off_ns);
	watch.metrics.processes = growers_scan(watch.growers);
	if (!write_metrics(&watch))
		return STATUS_FAILED;
	say("ready");
	keep_watch(&watch, signals, duration_ns ? now_ns() + duration_ns : G_MAXINT64);
	return conclude(&watch);
}
