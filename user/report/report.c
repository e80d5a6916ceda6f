#include "report/report.h"

#include "analysis/arenas.h"
#include "analysis/families.h"
#include "analysis/instruments.h"
#include "analysis/interpreter.h"
#include "analysis/resident.h"

struct report *report_create(struct capture *capture, const struct selection *selection)
{
	if (!capture)
		return NULL;

	struct report *report = g_new(struct report, 1);

	*report = (struct report){ capture, selection };
	instruments_find(capture);
	arenas_find(capture);
	if (!selection->interpreter_frames)
		interpreter_hide_frames(capture);
	if (families_settle(capture, &selection->families, &report->unselected))
		report->windows = windows_select(capture, selection, &report->unselected);
	report->windows = report->windows ?: g_ptr_array_new();
	arenas_warn(capture, report->windows);
	resident_warn(capture, report->windows);
	return report;
}

struct report *report_select(struct capture *capture, const struct selection *selection, GError **error)
{
	g_autoptr(report) report = report_create(capture, selection);

	if (!report || !report->unselected)
		return g_steal_pointer(&report);
	g_propagate_error(error, g_steal_pointer(&report->unselected));
	return NULL;
}

void report_close(struct report *report)
{
	g_clear_error(&report->unselected);
	g_clear_pointer(&report->windows, g_ptr_array_unref);
	g_clear_pointer(&report->capture, capture_destroy);
	g_free(report);
}

struct suppressed report_suppressed(const struct report *report, guint index)
{
	struct suppressed sum = { 0 };

	for (guint i = 0; i < report->windows->len; i++) {
		const struct suppressed *part = &((const struct window *)report->windows->pdata[i])->suppressed[index];

		sum.is_used |= part->is_used;
		sum.kept_bytes += part->kept_bytes;
		sum.handles += part->handles;
	}
	return sum;
}
