#include "report/prometheus.h"

#include <string.h>
#include <sys/stat.h>
#include <time.h>

static void make_valid(char *text)
{
	g_autofree char *valid = g_utf8_make_valid(text, -1);
	const char *end;

	g_strlcpy(text, valid, LONGEST_FINDING_TEXT);
	g_utf8_validate(text, -1, &end); /* the limit may have cut a character */
	text[end - text] = '\0';
}

void metrics_add_finding(struct metrics *metrics, const struct finding *finding)
{
	struct finding newest = *finding;
	guint replaced = 0;

	make_valid(newest.name);
	make_valid(newest.function);
	make_valid(newest.place);
	while (replaced < MIN(metrics->findings, MAX_FINDINGS - 1) &&
	       strcmp(metrics->latest[replaced].name, newest.name) != 0)
		replaced++;
	metrics->findings = MAX(metrics->findings, replaced + 1);
	memmove(&metrics->latest[1], &metrics->latest[0], replaced * sizeof(newest));
	metrics->latest[0] = newest;
}

static void add_heading(GString *out, const char *name, const char *help)
{
	g_string_append_printf(out, "# HELP heapdelta_%s %s\n# TYPE heapdelta_%s %s\n", name, help, name,
			       g_str_has_suffix(name, "_total") ? "counter" : "gauge");
}

static void add_plain(GString *out, const char *name, const char *help, int64_t value)
{
	add_heading(out, name, help);
	g_string_append_printf(out, "heapdelta_%s %" G_GINT64_FORMAT "\n", name, value);
}

static void add_label(GString *out, const char *lead, const char *value)
{
	g_autoptr(GString) escaped = g_string_new(value);

	g_string_replace(escaped, "\\", "\\\\", 0);
	g_string_replace(escaped, "\"", "\\\"", 0);
	g_string_replace(escaped, "\n", "\\n", 0);
	g_string_append_printf(out, "%s=\"%s\"", lead, escaped->str);
}

static double kept_rate(const struct finding *finding)
{
	return finding->seconds > 0 ? (double)finding->kept_bytes / finding->seconds : 0;
}

static double completeness(const struct finding *finding)
{
	return finding->complete;
}

static double timestamp(const struct finding *finding)
{
	return (double)finding->time_s;
}

static const struct {
	const char *name, *help;
	double (*value)(const struct finding *finding);
} of_findings[] = {
	{ "burst_kept_bytes_per_second", "What the latest burst on a process of this name saw it keep.", kept_rate },
	{ "burst_complete", "Whether that burst's capture is complete.", completeness },
	{ "burst_timestamp_seconds", "When that burst ended.", timestamp },
};

bool metrics_write(const struct metrics *metrics, const char *path, GError **error)
{
	g_autoptr(GString) out = g_string_new(NULL);
	g_autoptr(GError) failure = NULL;

	add_plain(out, "scan_timestamp_seconds", "When the resident sizes were last read.", time(NULL));
	add_plain(out, "watched_processes", "Processes whose resident size is read.", metrics->processes);
	add_plain(out, "bursts_total", "Bursts of tracing that have ended.", metrics->bursts);
	add_plain(out, "failed_bursts_total", "Those that could not trace their process.", metrics->failed_bursts);
	for (size_t i = 0; i < G_N_ELEMENTS(of_findings); i++) {
		add_heading(out, of_findings[i].name, of_findings[i].help);
		for (const struct finding *finding = metrics->latest; finding < metrics->latest + metrics->findings;
		     finding++) {
			g_string_append_printf(out, "heapdelta_%s", of_findings[i].name);
			add_label(out, "{comm", finding->name);
			add_label(out, ",function", finding->function);
			add_label(out, ",place", finding->place);
			g_string_append_printf(out, "} %.0f\n", of_findings[i].value(finding));
		}
	}

	/* The collector runs as another user. */
	mode_t mask = umask(022);

	g_file_set_contents_full(path, out->str, (gssize)out->len,
				 G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING, 0644, &failure);
	umask(mask);
	return !failure ||
	       fail(error, "cannot write %s (%s): choose another place with --prometheus", path, failure->message);
}
