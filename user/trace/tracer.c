#include "trace/tracer.h"

#include <errno.h>

#include "base/descriptors.h"
#include "target/code_mappings.h"
#include "target/proc.h"
#include "target/seccomp.h"
#include "trace/named_probes.h"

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

static bool open_library(struct tracer *tracer, const char *path, GError **error)
{
	struct module *library = modules_open(tracer->modules, path);

	if (!library || !library->elf)
		return fail(error, "--lib cannot read %s (%s): give the path of a program or library", path,
			    g_strerror(library ? ENOEXEC : errno));
	tracer->library = library;
	return planner_plan_one(tracer->planner, library)->has_allocator ||
	       fail(error, "--lib found no allocator in %s: `heapdelta doctor --pid` names a process's", path);
}

static bool open_filter(struct tracer *tracer, const char *path, GError **error)
{
	tracer->filter = modules_open(tracer->modules, path);
	if (!tracer->filter || !tracer->filter->elf)
		return fail(error, "cannot read the filter %s: delete it, and try again", path);
	tracer->programs->control->filter = tracer->filter->id;
	return true;
}

struct tracer *tracer_create(const struct tracer_options *options, GError **error)
{
	g_autoptr(tracer) tracer = g_new0(struct tracer, 1);
	bool everywhere = options->scope == SCOPE_SYSTEM;

	if (!descriptors_allow_many()) {
		set_error(error, "too few open files are allowed: raise the hard limit to at least %d",
			  FEWEST_DESCRIPTORS);
		return NULL;
	}
	tracer->marks = options->marks;
	tracer->programs = programs_load(&options->limits, error);
	if (!tracer->programs)
		return NULL;
	/* A probe on every process would reach Go, and any target may install a filter at any time. */
	tracer->uses_return_probes = !everywhere && !options->without_return_probes && !seccomp_sees_return_probes();
	tracer->programs->reads_python = !options->without_python;
	tracer->modules = modules_create(tracer->programs);
	tracer->naming = naming_create(tracer->modules);
	tracer->own_executable = modules_open(tracer->modules, "/proc/self/exe");
	tracer->without_heap = options->without_heap;
	if (options->filter && !open_filter(tracer, options->filter, error))
		return NULL;
	tracer->programs->control->timeline_bytes = options->timeline_bytes;
	tracer->own_packs = options->packs ? NULL : packs_load(NULL, NULL);
	tracer->duties = duties_create(options->packs ?: tracer->own_packs, tracer->programs, options->without_pools);
	tracer->planner = planner_create(
		tracer->programs->probes, tracer->programs->control,
		(struct planning){ options->marks, tracer->uses_return_probes, options->without_heap, tracer->filter,
				   .remembers_code = !options->without_python, tracer->duties, tracer->naming });
	if (!check_named_files(tracer, error) || (options->library && !open_library(tracer, options->library, error)))
		return NULL;
	if (everywhere)
		tracer->everywhere = probe_set_create(tracer->programs, EVERY_PROCESS, EVERY_PROCESS, 0);
	if (options->scope == SCOPE_TREE)
		tracer->programs->control->following = FOLLOW_CHILDREN;
	tracer->sweeper = sweeper_create(tracer->programs);
	tracer->codes = codes_create(modules_roots(tracer->modules));
	tracer->recorder = recorder_create(tracer->modules, tracer->codes);
	tracer->collector = collector_create(tracer->programs, tracer->duties, tracer->modules, tracer->codes,
					     tracer->recorder, options->marks, error);
	return tracer->collector ? g_steal_pointer(&tracer) : NULL;
}

void tracer_destroy(struct tracer *tracer)
{
	g_clear_pointer(&tracer->everywhere, probe_set_destroy);
	g_clear_pointer(&tracer->collector, collector_destroy);
	g_clear_pointer(&tracer->recorder, recorder_destroy);
	g_clear_pointer(&tracer->codes, codes_destroy);
	g_clear_pointer(&tracer->sweeper, sweeper_destroy);
	g_clear_pointer(&tracer->planner, planner_destroy);
	g_clear_pointer(&tracer->duties, duties_destroy);
	g_clear_pointer(&tracer->own_packs, packs_destroy);
	g_clear_pointer(&tracer->naming, naming_destroy);
	g_clear_pointer(&tracer->modules, modules_destroy);
	links_wait_until_closed();
	named_probes_remove();
	g_clear_pointer(&tracer->programs, programs_destroy);
	g_free(tracer);
}

bool tracer_arm_everywhere(struct tracer *tracer, GError **error)
{
	g_autoptr(GPtrArray) wanted = g_ptr_array_new();
	g_autoptr(GArray) own = proc_code_mappings(getpid());

	if (tracer->library) {
		g_ptr_array_add(wanted, tracer->library);
		g_array_set_size(own, 0);
	}
	array_for_each(struct proc_mapping, mapping, own) {
		struct module *module = modules_open(tracer->modules, mapping->link);

		if (module && module->elf)
			g_ptr_array_add(wanted, module);
	}
	marks_add_modules(tracer->marks, wanted);

	g_autoptr(GPtrArray) plans = planner_plan(tracer->planner, wanted);

	for (guint i = 0; i < plans->len; i++)
		if (!probe_set_arm(tracer->everywhere, g_ptr_array_index(plans, i), error))
			return false;
	return true;
}
