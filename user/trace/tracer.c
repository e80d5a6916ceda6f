#include "trace/tracer.h"

#include <sys/resource.h>

#include "trace/links.h"

/* Two descriptors stay open for each library, and on older kernels one for each probe. */
static void allow_many_descriptors(void)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_NOFILE, &limit)) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

/* A wrong name is cheaper to hear of before the target starts. */
static bool check_named_files(struct tracer *tracer, GError **error)
{
	g_autoptr(GPtrArray) named = g_ptr_array_new();

	if (!marks_open_files(tracer->marks, tracer->modules, error))
		return false;
	marks_add_modules(tracer->marks, named);
	g_ptr_array_unref(planner_plan(tracer->planner, named));
	return marks_check_found(tracer->marks, true, error);
}

struct tracer *tracer_create(const struct limits *limits, GArray *marks, GError **error)
{
	g_autoptr(tracer) tracer = g_new0(struct tracer, 1);

	allow_many_descriptors();
	g_unsetenv("DEBUGINFOD_URLS"); /* or libdw would wait for the network, once for each library */
	tracer->marks = marks;
	tracer->programs = programs_load(limits, error);
	if (!tracer->programs)
		return NULL;
	tracer->modules = modules_create(tracer->programs);
	tracer->planner = planner_create(tracer->programs->probes, marks);
	if (!check_named_files(tracer, error))
		return NULL;
	tracer->recorder = recorder_create(tracer->modules);
	tracer->collector = collector_create(tracer->programs, tracer->modules, tracer->recorder, marks, error);
	return tracer->collector ? g_steal_pointer(&tracer) : NULL;
}

void tracer_destroy(struct tracer *tracer)
{
	g_clear_pointer(&tracer->collector, collector_destroy);
	g_clear_pointer(&tracer->recorder, recorder_destroy);
	g_clear_pointer(&tracer->planner, planner_destroy);
	g_clear_pointer(&tracer->modules, modules_destroy);
	links_wait_until_closed();
	g_clear_pointer(&tracer->programs, programs_destroy);
	g_free(tracer);
}
