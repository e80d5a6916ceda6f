#include "analysis/arenas.h"

#include "analysis/rounds.h"

#define OLD_ARENA_BYTES (256 << 10)
#define ARENA_BYTES (1 << 20) /* from 3.10 on */

static bool holds_arenas(const struct capture *capture, const struct change *change)
{
	int64_t size = change->family == FAMILY_MMAP && change->blocks ? change->bytes / change->blocks : 0;

	return (size == ARENA_BYTES || size == OLD_ARENA_BYTES) &&
	       g_array_index(capture_stack(capture, change->stack)->frames, struct frame, 0).kind ==
		       FRAME_KIND_INTERPRETER;
}

void arenas_find(struct capture *capture)
{
	for (guint i = 0; i < capture->processes->len; i++)
		array_for_each(struct change, change, ((struct process *)capture->processes->pdata[i])->changes)
			change->arenas = holds_arenas(capture, change);
}

static bool dominate_span(const struct window *window, guint from, guint to)
{
	int64_t kept = 0, in_arenas = 0;

	for (guint interval = from; interval < to; interval++) {
		for (const GSList *item = window->born[interval]; item; item = item->next) {
			const struct change *change = item->data;

			kept += change->bytes;
			in_arenas += change->arenas ? change->bytes : 0;
		}
	}
	return in_arenas > kept / 2;
}

static bool dominate(const struct window *window)
{
	g_autoptr(rounds) rounds = rounds_find(window);

	array_for_each(struct test, test, window->tests)
		if (dominate_span(window, test->from, test->to))
			return true;
	if (rounds_count(rounds))
		return dominate_span(window, rounds_marker(rounds, 0), rounds_marker(rounds, rounds_count(rounds)));
	return dominate_span(window, window->from, window->to);
}

void arenas_warn(struct capture *capture, const GPtrArray *windows)
{
	int64_t count = 0;

	for (guint i = 0; i < windows->len; i++)
		count += dominate(g_ptr_array_index(windows, i));
	if (count)
		warnings_add(
			capture->warnings, "python-arenas", false, count,
			capture->method.python_objects ?
				"Python kept its small objects in arenas despite --python-objects: start it without -E "
				"and -I, and with PYTHONMALLOC left as it is" :
				"much of what was kept is Python's arenas for small objects, each under the line that "
				"happened to need it: `run --python-objects` will count each object at its own line");
}
