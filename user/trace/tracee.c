#include "trace/tracee.h"

#include <errno.h>
#include <linux/seccomp.h>

#include "target/proc.h"
#include "target/seccomp.h"
#include "trace/links.h"
#include "trace/packs.h"
#include "trace/probe_set.h"

struct tracee {
	struct tracer *tracer;
	int pid;
	bool held;
	struct probe_set *probes;

	struct image *image;
	struct module *executable;
	GPtrArray *mapped; /* modules, at the last look */
	uint32_t looks, unheld_loads;
	bool has_allocator;
};

#define warn(tracee, ...) collector_warn((tracee)->tracer->collector, (tracee)->image, __VA_ARGS__)

struct tracee *tracee_create(struct tracer *tracer, int pid, bool held)
{
	struct tracee *tracee = g_new0(struct tracee, 1);

	tracee->tracer = tracer;
	tracee->pid = pid;
	tracee->held = held;
	modules_add_root(tracer->modules, pid);
	tracee->mapped = g_ptr_array_new();
	return tracee;
}

static bool has_unseen_loads(const struct tracee *tracee)
{
	return tracee->image->unheld_loads != tracee->unheld_loads;
}

static void end_image(struct tracee *tracee)
{
	if (!tracee->image->epochs) /* arming it failed */
		tracee_mark(tracee, SOURCE_START);
	tracee_mark(tracee, SOURCE_END);
	if (has_unseen_loads(tracee))
		tracee_refresh(tracee, NULL); /* for its warnings */
	if (tracee->image->departures)
		warn(tracee, "return-unseen", true,
		     "a function jumped through a pointer and was not seen to return, so a marker or a handle may be "
		     "missing: --mark-on needs no return");
	if (!tracee->has_allocator)
		warn(tracee, "no-allocator", true,
		     "no malloc was found, so the heap was not seen: trace a build that is dynamically linked, or not "
		     "stripped");
	collector_remove_image(tracee->tracer->collector, g_steal_pointer(&tracee->image));
}

void tracee_destroy(struct tracee *tracee)
{
	if (tracee->image)
		end_image(tracee);
	programs_set_image(tracee->tracer->programs, tracee->pid, 0);
	g_clear_pointer(&tracee->probes, probe_set_destroy);
	g_ptr_array_unref(tracee->mapped);
	g_free(tracee);
}

static void warn_of_late_probes(struct tracee *tracee, const struct plan *plan)
{
	bool may_have_lost = plan->has_allocator || plan->has_markers;

	if (may_have_lost || plan->has_handles)
		warn(tracee, may_have_lost ? "library-late" : "handles-late", may_have_lost,
		     "%s was probed a moment after it was loaded, so its first calls may be missing: %s",
		     plan->module->path,
		     tracee->held ? "load it from a thread that does not block both SIGWINCH and SIGURG" :
				    "use `run`, or attach once it is loaded");
}

static bool arm(struct tracee *tracee, const struct plan *plan, GError **error)
{
	bool is_new = !probe_set_has(tracee->probes, plan);

	if (!probe_set_arm(tracee->probes, plan, error))
		return false;
	if (is_new && has_unseen_loads(tracee) && tracee->image->epochs)
		warn_of_late_probes(tracee, plan);
	return true;
}

static bool find_mapped(struct tracee *tracee, GError **error)
{
	uint64_t loads = __atomic_load_n(&tracee->image->loads, __ATOMIC_ACQUIRE);
	g_autoptr(GArray) mappings = proc_code_mappings(tracee->pid);
	g_autoptr(GArray) code = array_new(sizeof(struct code_mapping), NULL);

	array_for_each(struct proc_mapping, mapping, mappings) {
		struct module *module = modules_open(tracee->tracer->modules, mapping->link);

		if (!module && errno != ENOENT && errno != ESRCH && errno != EINVAL)
			return fail(error,
				    "cannot open %s (%s): add --sudo or run as root, with enough open files allowed",
				    mapping->link, g_strerror(errno));
		if (!module || !module->elf)
			continue;
		g_array_append_val(code, ((struct code_mapping){ mapping->start, mapping->end, mapping->file_offset,
								 module->identity }));
		if (!g_ptr_array_find(tracee->mapped, module, NULL))
			g_ptr_array_add(tracee->mapped, module);
	}
	programs_set_code(tracee->tracer->programs, tracee->image, loads, code);
	return true;
}

/* Libraries that were loaded without a hold, and may be gone again. Probes go by file, and are ready next time. */
static void add_fleeting(struct tracee *tracee, GPtrArray *wanted)
{
	collector_drain(tracee->tracer->collector);

	const struct module *gone = modules_add_discovered(tracee->tracer->modules, wanted);

	if (gone)
		warn(tracee, "library-unread", true,
		     "%s was loaded, and was gone before its markers and handles could be probed: use `run`",
		     gone->path);
}

static void note_allocator(struct tracee *tracee, const struct plan *plan)
{
	tracee->has_allocator |= plan->has_allocator;
	if (plan->has_allocator && elf_file_exports_any(plan->module->elf, pack_foreign_allocator_signs))
		warn(tracee, "other-allocator", true,
		     "%s replaces malloc, and its operator new and its own functions are not probed: trace the program "
		     "on libc's allocator",
		     plan->module->path);
}

static bool arm_all(struct tracee *tracee, GError **error)
{
	g_autoptr(GPtrArray) before = g_steal_pointer(&tracee->mapped);
	bool armed;

	tracee->mapped = g_ptr_array_new();
	armed = find_mapped(tracee, error);
	/* A process that has just ended has nothing mapped. */
	for (guint i = 0; i < before->len && tracee->mapped->len; i++)
		if (!g_ptr_array_find(tracee->mapped, g_ptr_array_index(before, i), NULL))
			module_preserve(g_ptr_array_index(before, i));

	g_autoptr(GPtrArray) wanted = g_ptr_array_copy(tracee->mapped, NULL, NULL);

	marks_add_modules(tracee->tracer->marks, wanted);
	if (has_unseen_loads(tracee))
		add_fleeting(tracee, wanted);

	g_autoptr(GPtrArray) plans = planner_plan(tracee->tracer->planner, wanted);

	for (guint i = 0; i < plans->len; i++) {
		const struct plan *plan = g_ptr_array_index(plans, i);

		armed &= arm(tracee, plan, armed ? error : NULL);
		if (i < tracee->mapped->len && !g_ptr_array_find(before, plan->module, NULL))
			note_allocator(tracee, plan);
	}
	return armed;
}

bool tracee_refresh(struct tracee *tracee, GError **error)
{
	g_autoptr(GError) failure = NULL;

	if (!tracee->image)
		return true;

	uint32_t unheld_loads = tracee->image->unheld_loads;
	bool armed = arm_all(tracee, &failure);

	tracee->looks++;
	tracee->unheld_loads = unheld_loads;
	if (!armed) {
		tracee_record_error(tracee, "probe-failed", failure);
		g_propagate_error(error, g_steal_pointer(&failure));
	}
	return armed;
}

/* Why a return probe could kill this image, or NULL. */
static const char *danger_of_return_probes(const struct tracee *tracee)
{
	if (elf_file_has_section(tracee->executable->elf, ".go.buildinfo"))
		return "it is a Go program, and no option changes that";
	if (proc_status(tracee->pid).seccomp > SECCOMP_MODE_DISABLED && seccomp_sees_return_probes())
		return "its seccomp filter would see them: update the kernel, or lift the filter";
	return NULL;
}

static struct process *describe(const struct tracee *tracee)
{
	static const char *const python_mains[] = { "Py_BytesMain", "Py_Main", NULL };
	const struct elf_file *elf = tracee->executable->elf;
	g_auto(GStrv) command = proc_command(tracee->pid);

	return process_create(&(struct process){
		.pid = tracee->pid,
		.parent_pid = (int)proc_status(tracee->pid).parent_pid,
		.command = command,
		.executable = tracee->executable->path,
		.is_interpreter = elf_file_exports_any(elf, python_mains) || elf_file_imports_any(elf, python_mains),
		.is_static = elf_file_is_static(elf),
	});
}

static bool open_executable(struct tracee *tracee, GError **error)
{
	g_autofree char *link = g_strdup_printf("/proc/%d/exe", tracee->pid);

	tracee->executable = modules_open(tracee->tracer->modules, link);
	if (!tracee->executable && (errno == EACCES || errno == EPERM))
		return fail(error, "no right to read process %d: add --sudo or run as root", tracee->pid);
	if (!tracee->executable)
		return fail(error, "process %d has no program to trace: give one that is alive, with its main thread",
			    tracee->pid);
	return tracee->executable->elf ||
	       fail(error, "%s is not a 64-bit x86 program: trace one that is", tracee->executable->path);
}

/* Links follow the thread that led the process, and the perf kind is dropped by an exec that raises rights. */
static bool links_survived_exec(const struct tracee *tracee)
{
	return tracee->image->execed == EXEC_BY_LEADER &&
	       (tracee->tracer->programs->multi || !proc_is_secure_exec(tracee->pid));
}

static void end_image_at_exec(struct tracee *tracee)
{
	uint32_t id = tracee->image->id;

	if (!links_survived_exec(tracee))
		g_clear_pointer(&tracee->probes, probe_set_destroy);
	/* Its libraries are gone, and what is mapped now is the next image's. */
	if (has_unseen_loads(tracee))
		warn(tracee, "library-unread", true, "a library was loaded just before exec, and not read: use `run`");
	tracee->unheld_loads = tracee->image->unheld_loads;
	if (!open_executable(tracee, NULL))
		warn(tracee, "exec-untraced", true, "the program that it became by exec could not be traced");
	end_image(tracee);
	programs_drop_blocks(tracee->tracer->programs, id);
}

bool tracee_begin_image(struct tracee *tracee, GError **error)
{
	struct tracer *tracer = tracee->tracer;

	if (tracee->image)
		end_image_at_exec(tracee);
	if (!open_executable(tracee, error))
		return false;

	const char *danger = danger_of_return_probes(tracee);

	if (tracee->probes && tracee->probes->without_return_probes != (danger != NULL))
		g_clear_pointer(&tracee->probes, probe_set_destroy);
	if (danger)
		links_wait_until_closed();
	if (!tracee->probes)
		tracee->probes = probe_set_create(tracer->programs, tracee->pid, danger);
	tracee->image = collector_add_image(tracer->collector, describe(tracee));
	if (!tracee->image)
		return fail(error, "too many processes: trace at most %d at once", MAX_IMAGES);
	tracee->image->held = tracee->held;
	tracee->image->links = tracee->probes->id;
	tracee->looks = tracee->unheld_loads = 0;
	tracee->has_allocator = false;
	g_ptr_array_set_size(tracee->mapped, 0);
	programs_set_image(tracer->programs, tracee->pid, tracee->image->id);
	if (danger)
		warn(tracee, "no-return-probes", true,
		     "the heap was not traced, because return probes could kill it: %s", danger);
	if (!tracee->held)
		warn(tracee, "joined-late", false,
		     "attached while it was running: blocks and handles from before are not known");

	bool armed = tracee_refresh(tracee, error);

	tracee_mark(tracee, SOURCE_START);
	/* The loader's probe works only from now on, and a library may have come since that look. */
	if (armed && !tracee->held) {
		__sync_fetch_and_add(&tracee->image->unheld_loads, 1);
		armed = tracee_refresh(tracee, error);
	}
	return armed;
}

void tracee_catch_up(struct tracee *tracee)
{
	if (tracee->image && tracee->image->execed && !tracee->held)
		tracee_begin_image(tracee, NULL);
	else if (tracee->image && tracee->image->counting && has_unseen_loads(tracee))
		tracee_refresh(tracee, NULL);
}

static bool any_mapped(const struct tracee *tracee, bool (*has_any)(const struct elf_file *, const char *const *),
		       const char *const *names)
{
	for (guint i = 0; i < tracee->mapped->len; i++)
		if (has_any(((struct module *)g_ptr_array_index(tracee->mapped, i))->elf, names))
			return true;
	return false;
}

bool tracee_is_loaded(const struct tracee *tracee)
{
	static const char *const libc_signs[] = { "exit", NULL };

	/* musl's loader is its libc, so libc's presence tells only once the loader has reported. */
	return !tracee->image || elf_file_is_static(tracee->executable->elf) ||
	       (tracee->looks > 1 && any_mapped(tracee, elf_file_exports_any, libc_signs));
}

bool tracee_may_load_more(const struct tracee *tracee)
{
	static const char *const loaders[] = { "dlopen", "dlmopen", "execve", "execv",	 "execvp", "execvpe",
					       "execl",	 "execlp",  "execle", "fexecve", NULL };

	return any_mapped(tracee, elf_file_imports_any, loaders);
}

void tracee_mark(struct tracee *tracee, enum marker_source source)
{
	if (tracee->image && (source != SOURCE_TIMER || tracee->image->counting))
		collector_mark(tracee->tracer->collector, tracee->image, source);
}

void tracee_record_error(struct tracee *tracee, const char *code, const GError *error)
{
	if (tracee->image)
		warn(tracee, code, true, "%s", error->message);
}
