#include "trace/warnings.h"

#include <glib.h>

#include "base/units.h"

/* Each message follows its count. */
static const struct {
	const char *code;
	bool incomplete;
	const char *message;
} words[COUNTERS] = {
	[COUNT_BLOCKS_FULL] = { "blocks-full", true,
				"block(s) went uncounted because the table of live blocks was full: raise --max-blocks" },
	[COUNT_CHANGES_FULL] = { "changes-full", true,
				 "allocation(s) or free(s) went uncounted because the tracer fell behind: raise --buffer" },
	[COUNT_RING_FULL] = { "ring-full", true,
			      "marker(s), mapping(s), pack's call(s) or stack(s) were lost because the tracer fell behind: "
			      "raise --buffer" },
	[COUNT_NO_MEMORY] = { "kernel-memory", true,
			      "call(s) went uncounted because the kernel had no memory for them: free some, or raise "
			      "the tracer's memory limit" },
	[COUNT_MISSED_FREE] = { "missed-free", true,
				"block(s) were freed unseen, and stayed counted until their address was used again: the "
				"program frees through a function that is not probed, and no option prevents it" },
	[COUNT_TOO_LARGE] = { "too-large", true,
			      "block(s) went uncounted because the heap would have passed 8 TiB: no option raises "
			      "that limit" },
	[COUNT_CALLS_FULL] = { "calls-full", true,
			       "call(s) went uncounted because too many were in progress at once: if it was --mark-after, "
			       "choose a function that recurses or throws less" },
	[COUNT_LEADER_EXITED] = { "leader-exited", true,
				  "time(s) the main thread, or the one that took its place, exited before the others, and "
				  "calls may have gone unseen until the probes had moved: use `run`, which holds it first" },
	[COUNT_PROCESS_LOST] = { "process-lost", true,
				 "new process(es) or program(s) went untraced because the tracer fell behind, or had " G_STRINGIFY(
					 MAX_IMAGES) " already: raise --buffer, or trace fewer" },
	[COUNT_LIBRARY_LOST] = { "library-lost", true,
				 "time(s) a library may have come and gone before it could be probed: use `run`" },
	[COUNT_MODULES_FULL] = { "files-full", true,
				 "time(s) code could not be placed, since the tracer knew " G_STRINGIFY(
					 MAX_MODULES) " files already: trace for less long" },
	[COUNT_FREE_ALL] = { "freed-in-bulk", true,
			     "call(s) of mi_heap_destroy freed blocks without naming them, so those still count as live: "
			     "no option prevents this" },
	[COUNT_STACK_CUT] = { "stack-cut", false,
			      "stack(s) were cut short, by code without unwind data or at " G_STRINGIFY(
				      MAX_FRAMES) " frames; their bytes are counted" },
	[COUNT_PYTHON_UNREAD] = { "python-unread", false,
				  "time(s) Python frames could not be read, and stand as frames without a name; their bytes are counted" },
	[COUNT_LABEL_CUT] = { "label-cut", false, "label(s) were cut to " G_STRINGIFY(MAX_LABEL) " bytes" },
	[COUNT_MARKER_LATE] = { "marker-late", false,
				"--mark-after marker(s) were placed at the thread's next probed call, because the function "
				"ends by jumping through a pointer: --mark-on has no such delay" },
};

void warnings_from_counters(GArray *warnings, const struct image *image, __u64 reported[COUNTERS])
{
	for (int i = 0; i < COUNTERS; i++) {
		int64_t count = (int64_t)image->counters[i];

		if (count == (int64_t)reported[i])
			continue;

		g_autofree char *message = g_strdup_printf("%s %s", grouped(count), words[i].message);

		warnings_add(warnings, words[i].code, words[i].incomplete, count, message);
		reported[i] = count;
	}
}
