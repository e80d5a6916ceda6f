#include "cli/tracing.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "base/text.h"
#include "base/units.h"
#include "report/report.h"

#define LONGEST_WAIT_NS (500 * NS_PER_MS)

/* An option whose value is a size or a time. */
struct quantity {
	const char *name;
	bool (*parse)(const char *text, int64_t *value, GError **error);
	const char *fallback, *least, *most;
	const char *help, *placeholder;
	size_t field;
};

static const struct quantity quantities[] = {
	{ "duration", parse_time, NULL, "1ms", "3650d", "Stop tracing after this long", "TIME",
	  offsetof(struct tracing, duration_ns) },
	{ "every", parse_time, NULL, "1ms", "3650d", "Place a marker this often", "TIME",
	  offsetof(struct tracing, period_ns) },
	{ "max-blocks", parse_size, "4M", "1", "128M", "Have room for this many live blocks (4M)", "N",
	  offsetof(struct tracing, limits.max_blocks) },
	{ "buffer", parse_size, "32M", "64k", "1G", "Have this much room for what the tracer has not read yet (32M)",
	  "SIZE", offsetof(struct tracing, limits.buffer_bytes) },
};

static bool read_quantity(struct tracing *tracing, const struct quantity *quantity, const char *text, GError **error)
{
	int64_t *value = G_STRUCT_MEMBER_P(tracing, quantity->field), least = 0, most = 0;

	if (!text)
		return true;
	if (!quantity->parse(text, value, error)) {
		g_prefix_error(error, "--%s ", quantity->name);
		return false;
	}
	quantity->parse(quantity->least, &least, NULL);
	quantity->parse(quantity->most, &most, NULL);
	return (*value >= least && *value <= most) || fail(error, "--%s %s is out of range: give %s to %s",
							   quantity->name, text, quantity->least, quantity->most);
}

bool tracing_parse(struct tracing *tracing, GOptionContext *context, char **argv, GError **error)
{
	g_auto(GStrv) on = NULL;
	g_auto(GStrv) after = NULL;
	g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
	const GOptionEntry entries[] = {
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &tracing->output,
		  "Write the capture here (heapdelta-NAME-PID.db)", "CAPTURE" },
		{ "sudo", 0, 0, G_OPTION_ARG_NONE, &tracing->sudo,
		  "Get root's rights through sudo, for the tracer alone" },
		{ "mark-on", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &on, "Place a marker as this function is entered",
		  "[FILE:]SYMBOL" },
		{ "mark-after", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &after, "Place a marker as this function returns",
		  "[FILE:]SYMBOL" },
		{ NULL },
	};

	g_option_context_add_main_entries(context, entries, NULL);
	g_ptr_array_set_size(texts, G_N_ELEMENTS(quantities));
	for (guint i = 0; i < texts->len; i++) {
		const GOptionEntry entry[] = {
			{ quantities[i].name, 0, 0, G_OPTION_ARG_FILENAME, &texts->pdata[i], quantities[i].help,
			  quantities[i].placeholder },
			{ NULL },
		};

		g_option_context_add_main_entries(context, entry, NULL);
	}
	view_options_add(&tracing->view, context);

	tracing->operands = options_parse(context, argv, error);
	if (!tracing->operands || !view_options_finish(&tracing->view, error))
		return false;
	for (guint i = 0; i < texts->len; i++)
		if (!read_quantity(tracing, &quantities[i], texts->pdata[i] ?: quantities[i].fallback, error))
			return false;
	tracing->sudo &= geteuid() != 0;
	tracing->tracees = g_ptr_array_new_with_free_func((GDestroyNotify)tracee_destroy);
	tracing->marks = marks_parse(on, after, error);
	return tracing->marks;
}

void tracing_clear(struct tracing *tracing)
{
	g_clear_pointer(&tracing->tracees, g_ptr_array_unref);
	g_clear_pointer(&tracing->tracer, tracer_destroy);
	g_clear_pointer(&tracing->writer, capture_writer_destroy);
	g_clear_pointer(&tracing->marks, g_array_unref);
	g_clear_pointer(&tracing->operands, g_strfreev);
	g_clear_pointer(&tracing->output, g_free);
	view_options_clear(&tracing->view);
}

bool tracing_prepare(struct tracing *tracing, const char *name, int pid, GError **error)
{
	struct caller caller = caller_find();

	if (!tracing->output) {
		g_autofree char *base = g_path_get_basename(name);

		g_strcanon(base, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-.", '_');
		tracing->output = g_strdup_printf("heapdelta-%.64s-%d.db", base, pid);
	}
	/* Rights first: their lack is often why the capture cannot be written either. */
	tracing->tracer = tracer_create(&tracing->limits, tracing->marks, error);
	if (tracing->tracer)
		tracing->writer = capture_writer_create(tracing->output, caller.uid, caller.gid, error);
	return tracing->writer;
}

bool tracing_begin(struct tracing *tracing, GError **error)
{
	int64_t now = now_ns();

	tracing->deadline_ns = tracing->duration_ns ? now + tracing->duration_ns : 0;
	tracing->next_marker_ns = tracing->period_ns ? now + tracing->period_ns : 0;
	tracing->begun = recorder_publish(tracing->tracer->recorder, tracing->writer, error);
	return tracing->begun;
}

static void act_on_timers(struct tracing *tracing)
{
	int64_t now = now_ns();

	if (tracing->next_marker_ns && now >= tracing->next_marker_ns) {
		for (guint i = 0; i < tracing->tracees->len; i++)
			tracee_mark(g_ptr_array_index(tracing->tracees, i), SOURCE_TIMER);
		/* Periods that were slept through get no marker of their own. */
		tracing->next_marker_ns =
			now + tracing->period_ns - (now - tracing->next_marker_ns) % tracing->period_ns;
	}
	if ((tracing->deadline_ns && now >= tracing->deadline_ns) || recorder_failed(tracing->tracer->recorder))
		tracing_stop(tracing);
}

void tracing_wait(struct tracing *tracing, int fd)
{
	int notices = collector_notice_fd(tracing->tracer->collector);
	struct pollfd fds[] = { { fd, POLLIN, 0 }, { notices, POLLIN, 0 } };
	int64_t now = now_ns(), wait = LONGEST_WAIT_NS;
	eventfd_t count;

	if (tracing->deadline_ns)
		wait = MIN(wait, MAX(tracing->deadline_ns - now, 0));
	if (tracing->next_marker_ns)
		wait = MIN(wait, MAX(tracing->next_marker_ns - now, 0));
	ppoll(fds, G_N_ELEMENTS(fds), &(struct timespec){ .tv_nsec = wait }, NULL);
	/* A notice can be lost to a full ring, so it only ends the wait. */
	eventfd_read(notices, &count);
	for (guint i = 0; i < tracing->tracees->len; i++)
		tracee_catch_up(g_ptr_array_index(tracing->tracees, i));
	act_on_timers(tracing);
}

void tracing_stop(struct tracing *tracing)
{
	g_autoptr(GError) missing = NULL;

	tracing->deadline_ns = tracing->next_marker_ns = 0;
	marks_check_found(tracing->marks, false, &missing);
	for (guint i = 0; i < tracing->tracees->len && missing; i++)
		tracee_record_error(g_ptr_array_index(tracing->tracees, i), "no-such-symbol", missing);
	g_ptr_array_set_size(tracing->tracees, 0);
}

bool tracing_finish(struct tracing *tracing, GError **error)
{
	tracing_stop(tracing);

	bool written = recorder_finish(tracing->tracer->recorder, error);
	g_autoptr(report) report = report_open(tracing->output, &tracing->view.selection, written ? error : NULL);

	if (report) {
		fputc('\n', stderr);
		report_text(report, stderr);
	}
	return written && report && marks_check_found(tracing->marks, false, error);
}

void tracing_say_done(const struct tracing *tracing)
{
	say("done; the capture is %s", tracing->output);
}
