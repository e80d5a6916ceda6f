/* heapdelta system */
#include "base/text.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/narrowing.h"
#include "target/proc.h"

#define SEARCH_PERIOD_NS NS_PER_S

/* The kernel reports fork and exec. A process may also come to match by a new name, or by a move to the cgroup. */
static void join_present(struct tracing *tracing, const struct selector *selector)
{
	g_autoptr(GArray) pids = selector_candidates(selector);

	array_for_each(int, pid, pids)
		if (!tracees_find(tracing->tracees, *pid) && selector_wants(selector, *pid) &&
		    proc_status(*pid).parent_pid != getpid())
			tracees_join(tracing->tracees, *pid, JOIN_RUNNING, NULL);
}

static bool trace_system(struct tracing *tracing, const struct selector *selector, GError **error)
{
	auto_fd signals = tracing_stop_signals();

	tracing->options.scope = SCOPE_SYSTEM;
	if (!tracing_prepare(tracing, "system", getpid(), error) || !tracer_arm_everywhere(tracing->tracer, error) ||
	    !programs_follow_all(tracing->tracer->programs, &selector->names, selector->cgroup, error))
		return false;
	join_present(tracing, selector);
	if (!tracing_begin(tracing, error))
		return false;
	say("ready");
	for (int64_t searched_ns = now_ns(); !tracing_serve(tracing, signals) && !tracing->tracees->stopped;) {
		if (now_ns() - searched_ns < SEARCH_PERIOD_NS)
			continue;
		join_present(tracing, selector);
		searched_ns = now_ns();
	}
	return tracing_finish(tracing, error);
}

int command_system(char **argv)
{
	g_autoptr(GOptionContext) context = g_option_context_new(NULL);
	g_auto(tracing) tracing = { 0 };
	g_autoptr(GError) error = NULL;
	g_autoptr(selector) selector = narrowing_parse(&tracing, context, argv, &error);

	if (selector)
		trace_system(&tracing, selector, &error);
	return tracing_conclude(&tracing, error);
}
