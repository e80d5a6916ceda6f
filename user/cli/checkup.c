#include "cli/checkup.h"

#include <errno.h>
#include <linux/seccomp.h>

#include "base/text.h"
#include "target/code_mappings.h"
#include "target/perf_file.h"
#include "target/proc.h"
#include "target/seccomp.h"
#include "trace/plan.h"

bool checkup_line(enum grade grade, const char *subject, const char *format, ...)
{
	static const char *const words[] = { [GRADE_OK] = "ok", [GRADE_NOTE] = "note", [GRADE_FAIL] = "FAIL" };
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	va_end(arguments);

	print_line(stdout, "%-4s  %-13s  %s", words[grade], subject, text);
	return grade != GRADE_FAIL;
}

/* Opening a mapping itself takes a capability, even for one's own process. */
static GPtrArray *mapped_modules(struct modules *modules, int thread)
{
	g_autoptr(GArray) mappings = proc_code_mappings(thread);
	GPtrArray *mapped = g_ptr_array_new();

	array_for_each(struct proc_mapping, mapping, mappings) {
		g_autofree char *path = proc_link_path(mapping->link);
		g_autofree char *by_name = g_strdup_printf("/proc/%d/root%s", thread, path ?: "");
		struct module *module = modules_open(modules, mapping->link) ?: modules_open(modules, by_name);

		if (module && module->elf && !g_ptr_array_find(mapped, module, NULL))
			g_ptr_array_add(mapped, module);
	}
	return mapped;
}

static bool check_allocators(const struct module *executable, const GPtrArray *mapped)
{
	g_autofree struct probe *probes = g_new0(struct probe, MAX_PROBES);
	g_autofree struct control *control = g_new0(struct control, 1);
	g_autoptr(GArray) no_marks = marks_parse(NULL, NULL, NULL);
	struct planner *planner =
		planner_create(probes, control, (struct planning){ no_marks, !seccomp_sees_return_probes() });
	g_autoptr(GPtrArray) plans = planner_plan(planner, mapped);
	bool found = false, whole = true;

	for (guint i = 0; i < plans->len; i++) {
		const struct plan *plan = g_ptr_array_index(plans, i);

		if (plan->allocator)
			found = checkup_line(GRADE_OK, "allocator", "%s, in %s", plan->allocator, plan->module->path);
		if (plan->problem)
			whole = checkup_line(GRADE_FAIL, "probes", "%s", plan->problem);
	}
	planner_destroy(planner);
	if (executable->is_go)
		return checkup_line(GRADE_FAIL, "allocator", "Go's own heap does not come from malloc: use Go's pprof");
	return found ? whole :
		       checkup_line(GRADE_FAIL, "allocator",
				    "none was found: trace a build that is dynamically linked, or not stripped");
}

static void check_symbols(struct modules *modules, const struct module *executable, const GPtrArray *mapped)
{
	g_autoptr(naming) naming = naming_create(modules);
	guint with_lines = 0;

	for (guint i = 0; i < mapped->len; i++) {
		struct module *module = g_ptr_array_index(mapped, i);
		bool has_lines = naming_sees_lines(naming, module);

		if (module != executable)
			with_lines += has_lines;
		else if (has_lines)
			checkup_line(GRADE_OK, "symbols", "the program has names and lines");
		else
			checkup_line(GRADE_NOTE, "symbols",
				     "the program has %s: install its debug file, or build it with -g",
				     elf_file_has_section(module->elf, ".symtab") ? "names, but no lines" :
										    "only exported names");
	}
	if (mapped->len > 1)
		checkup_line(GRADE_OK, "symbols", "%u of its %u libraries have lines", with_lines, mapped->len - 1);
}

static void check_python(const GPtrArray *mapped)
{
	for (guint i = 0; i < mapped->len; i++) {
		const struct cpython *python = ((const struct module *)g_ptr_array_index(mapped, i))->python;

		if (python)
			checkup_line(python->is_known ? GRADE_OK : GRADE_NOTE, "python", "it runs %s, whose frames %s",
				     python->name, python->is_known ? "can be read" : "cannot be read: " PYTHON_REMEDY);
	}
}

static void check_surroundings(int thread)
{
	struct proc_status status = proc_status(thread);
	struct perf_file perf_file = perf_file_locate(thread);
	auto_fd directory = perf_file.directory;
	auto_fd perf_map = directory < 0 ? -1 : perf_file_open(&perf_file);

	if (status.seccomp <= SECCOMP_MODE_DISABLED)
		checkup_line(GRADE_OK, "seccomp", "it has no filter");
	else
		checkup_line(GRADE_OK, "seccomp", "it has a filter, which %s",
			     seccomp_sees_return_probes() ? "could kill it for a return probe, so it gets none" :
							    "this kernel does not apply to return probes");
	if (status.inner_pid != status.pid)
		checkup_line(GRADE_OK, "container", "it is pid %d in its own namespace", (int)status.inner_pid);
	if (perf_map >= 0)
		checkup_line(GRADE_OK, "symbols", "/tmp/perf-%d.map names its generated code", (int)status.inner_pid);
}

bool checkup_process(int pid)
{
	int thread = proc_live_thread(pid, 0);
	g_autofree char *link = g_strdup_printf("/proc/%d/exe", thread);
	g_autoptr(modules) modules = modules_create(NULL);
	const struct module *executable = modules_open(modules, link);

	if (!executable)
		return checkup_line(GRADE_FAIL, "process", "%d %s", pid,
				    errno == EACCES ? "cannot be read: run doctor as its user, or as root" :
						      "runs no program");
	if (!executable->elf)
		return checkup_line(GRADE_FAIL, "process", "%s is not a 64-bit x86 program", executable->path);
	checkup_line(GRADE_OK, "process", "%d runs %s", pid, executable->path);

	g_autoptr(GPtrArray) mapped = mapped_modules(modules, thread);
	bool traceable = check_allocators(executable, mapped);

	roots_add(modules_roots(modules), thread);
	check_symbols(modules, executable, mapped);
	check_python(mapped);
	check_surroundings(thread);
	return traceable;
}
