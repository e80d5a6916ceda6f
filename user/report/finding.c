#include "report/finding.h"

#include <time.h>

#include "analysis/ranking.h"
#include "base/units.h"
#include "report/frame_text.h"

static const struct frame *culprit_of(const struct standing *standing)
{
	const struct window *window = standing->window;

	if (standing->growth) {
		const struct growing_group *group = g_ptr_array_index(standing->growth->groups, 0);

		return origin_of(window->origins, group->typical)->frame;
	}
	if (standing->whole->figures.kept_bytes > 0)
		return ((struct group *)g_ptr_array_index(standing->whole->groups, 0))->frame;
	return NULL;
}

void finding_from_report(struct finding *finding, const struct report *report)
{
	g_autoptr(GArray) standings = standings_measure(report->windows);

	finding->time_s = time(NULL);
	finding->complete = report->capture->complete;
	if (!standings->len)
		return;
	standings_rank(standings);

	const struct standing *worst = &g_array_index(standings, struct standing, 0);
	const struct window *window = worst->window;
	const struct frame *frame = culprit_of(worst);
	int64_t ns = process_marker(window->process, window->to)->time_ns -
		     process_marker(window->process, window->from)->time_ns;

	finding->kept_bytes = worst->whole->figures.kept_bytes;
	finding->seconds = (double)MAX(ns, 1) / NS_PER_S;
	if (!frame)
		return;

	g_autofree char *function = frame_name(frame);
	g_autofree char *place = frame_place(frame);

	g_strlcpy(finding->function, function, sizeof(finding->function));
	g_strlcpy(finding->place, place ?: "", sizeof(finding->place));
}
