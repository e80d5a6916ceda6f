#include "analysis/resident.h"

#include "analysis/span.h"
#include "base/units.h"

#define THREAD_STACK (8 << 20) /* glibc's usual */
#define NOTABLE (16 << 20)

const struct resident_kind resident_kinds[RESIDENT_PARTS] = {
	[RESIDENT_FILES] = { "file_bytes", "file and shared pages", "measured" },
	[RESIDENT_HEAP] = { "heap_bytes", "live heap", "measured as requested, and inferred to be resident" },
	[RESIDENT_MAPPINGS] = { "mmap_bytes", "its own mappings",
				"measured as requested, and inferred to be resident" },
	[RESIDENT_STACKS] = { "thread_stack_bytes", "thread stacks", "inferred: up to 8 MiB for each new thread" },
	[RESIDENT_OTHER] = { "other_bytes", "none of these",
			     "inferred: the rest; below 0 where live bytes were never touched" },
};

static bool is_known(const struct marker *marker)
{
	return marker->rss_bytes >= 0 && marker->file_bytes >= 0;
}

/* Suppressed bytes are resident too. Returns those that are estimates. */
static int64_t add_live_bytes(const struct process *process, struct resident *resident)
{
	int64_t sampled = 0;

	array_for_each(struct change, change, process->changes) {
		if (change->interval < resident->from || change->interval >= resident->to ||
		    family_is_pool(change->family))
			continue;
		resident->parts[change->family == FAMILY_HEAP ? RESIDENT_HEAP : RESIDENT_MAPPINGS] += change->bytes;
		sampled += change->sampled ? ABS(change->bytes) : 0;
	}
	return sampled;
}

bool resident_explain(const struct window *window, struct resident *resident)
{
	const struct process *process = window->process;
	int64_t *parts = resident->parts;

	*resident = (struct resident){ window->from, window->to };
	while (resident->from < resident->to && !is_known(process_marker(process, resident->from)))
		resident->from++;
	while (resident->from < resident->to && !is_known(process_marker(process, resident->to)))
		resident->to--;
	if (resident->from == resident->to || window->capture->method.without_heap)
		return false;

	const struct marker *first = process_marker(process, resident->from),
			    *last = process_marker(process, resident->to);
	int64_t error = span_error(window, add_live_bytes(process, resident));

	resident->change = last->rss_bytes - first->rss_bytes;
	parts[RESIDENT_FILES] = last->file_bytes - first->file_bytes;

	int64_t rest = resident->change - parts[RESIDENT_FILES] - parts[RESIDENT_HEAP] - parts[RESIDENT_MAPPINGS];
	int64_t new_threads = CLAMP(last->threads - first->threads, 0, G_MAXINT);

	parts[RESIDENT_STACKS] = CLAMP(rest, 0, new_threads * THREAD_STACK);
	parts[RESIDENT_OTHER] = rest - parts[RESIDENT_STACKS];
	/* Live bytes that were freed, and left the size as it was, are no growth. */
	resident->is_not_live = resident->change >= NOTABLE && parts[RESIDENT_OTHER] - error > resident->change / 2;
	return true;
}

void resident_warn(struct capture *capture, const GPtrArray *windows)
{
	for (guint i = 0; i < windows->len && capture->complete; i++) {
		const struct window *window = g_ptr_array_index(windows, i);
		struct resident resident;

		if (!resident_explain(window, &resident) || !resident.is_not_live)
			continue;

		g_autofree char *message = g_strdup_printf(
			"the resident size of pid %d grew by %s bytes, of which %s are not live memory. Likely causes: "
			"freed blocks that live ones pin in the heap (try malloc_trim(0), MALLOC_MMAP_THRESHOLD_ or jemalloc); "
			"an arena for each thread (try MALLOC_ARENA_MAX=2); pages copied after a fork (try gc.freeze() in Python); "
			"or memory that does not come from malloc or a plain mmap, such as a runtime's own heap",
			window->process->pid, grouped(resident.change), grouped(resident.parts[RESIDENT_OTHER]));

		warnings_add(capture->warnings, "resident-not-live", false, 1, message);
	}
}
