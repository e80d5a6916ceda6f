#include "trace/sampling.h"

static const char *obstacle(const struct libraries *libraries)
{
	/* musl's allocator is its loader, and is there before anything can be preloaded. */
	bool may_come = libraries->image->held && !libraries->image->loader_calls;

	if (libraries->sampling.has_allocator && !libraries->sampling.has_filter && !may_come)
		return "it did not load the filter, as when LD_PRELOAD is cleared or its rights are raised";
	if (libraries->sampling.has_own_names && libraries->sampling.is_bypassed)
		return "it calls its allocator by that allocator's own names";
	return NULL;
}

void sampling_review(struct libraries *libraries, const GPtrArray *plans, GError **failure)
{
	struct collector *collector = libraries->tracer->collector;
	struct image *image = libraries->image;

	if (!libraries->probes->filtered)
		return;
	for (guint i = 0; i < plans->len; i++) {
		const struct plan *plan = g_ptr_array_index(plans, i);

		libraries->sampling.has_filter |= plan->module == libraries->tracer->filter;
		libraries->sampling.has_allocator |= plan->behind_filter;
		libraries->sampling.has_own_names |= plan->behind_filter && plan->has_own_names;
		libraries->sampling.is_bypassed |= plan->bypasses_filter;
	}

	const char *reason = libraries->is_launcher ? NULL : obstacle(libraries);

	libraries->sampling.is_on |= !reason && libraries->sampling.has_filter;
	if (!reason)
		return;
	collector_warn(collector, image, "not-sampled", false, "it was traced exactly, and so more slowly, because %s",
		       reason);
	if (libraries->start_ns && !image->held)
		collector_warn(
			collector, image, "library-late", true,
			"its allocator was probed a moment late, so its first calls may be missing: use `run` with ptrace");
	probe_set_unfilter(libraries->probes, *failure ? NULL : failure);
	image->unfiltered = true;
}
