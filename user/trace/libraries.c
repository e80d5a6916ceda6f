#include "trace/libraries.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/uio.h>

#include "target/code_mappings.h"
#include "target/proc.h"
#include "trace/images.h"
#include "trace/sampling.h"

#define NEVER_LATE G_MAXINT64

#define warn(libraries, ...) collector_warn((libraries)->tracer->collector, (libraries)->image, __VA_ARGS__)

struct mapped_code {
	struct proc_mapping mapping;
	struct module *module;
};

struct libraries *libraries_create(struct tracer *tracer, struct probe_set *probes, struct image *image)
{
	struct libraries *libraries = g_new(struct libraries, 1);

	*libraries = (struct libraries){
		.tracer = tracer,
		.probes = probes,
		.image = image,
		.code = array_new(sizeof(struct mapped_code), NULL),
		.mapped = g_ptr_array_new(),
		.known = g_hash_table_new(NULL, NULL),
	};
	return libraries;
}

void libraries_destroy(struct libraries *libraries)
{
	g_array_unref(libraries->code);
	g_ptr_array_unref(libraries->mapped);
	g_hash_table_unref(libraries->known);
	g_free(libraries);
}

bool libraries_are_stale(const struct libraries *libraries)
{
	return libraries->image->unheld_loads != libraries->unheld_loads;
}

static void warn_if_late(struct libraries *libraries, const struct plan *plan, int64_t loaded_ns)
{
	bool may_have_lost = plan->has_allocator || plan->has_markers;

	if (libraries->start_ns && (may_have_lost || plan->duties->tasks->len) &&
	    probe_set_armed_ns(libraries->probes, plan) > MAX(loaded_ns, libraries->start_ns))
		warn(libraries, may_have_lost ? "library-late" : "handles-late", may_have_lost,
		     "%s was probed a moment after it was loaded, so its first calls may be missing: %s",
		     plan->module->path,
		     libraries->image->held ? "load it from a thread that does not block both SIGWINCH and SIGURG" :
					      "use `run` with ptrace, or begin to trace once it is loaded");
}

static void learn_python(struct libraries *libraries, const struct plan *plan)
{
	if (!plan->module->python->is_known)
		warn(libraries, "python-unknown", false,
		     "%s is %s, so its stacks have no Python frames: " PYTHON_REMEDY, plan->module->path,
		     plan->module->python->name);
	if (plan->sees_code_freed && !probe_set_lacks(libraries->probes, plan))
		libraries->image->code_salt++;
}

static void learn_packs(struct libraries *libraries, const struct plan *plan)
{
	if (plan->duties->pools->len)
		collector_arm_pools(libraries->tracer->collector, libraries->image, plan->duties->pools);
	if (plan->duties->getter)
		warn(libraries, "ops-unnamed", false,
		     "%s has no %s that is plain enough to learn from, so the timeline lacks the names of its ops",
		     plan->module->path, plan->duties->getter);
}

static void learn(struct libraries *libraries, const struct plan *plan, int64_t loaded_ns)
{
	if (!g_hash_table_add(libraries->known, plan->module))
		return;
	warn_if_late(libraries, plan, loaded_ns);
	learn_packs(libraries, plan);
	if (plan->module->python && libraries->tracer->programs->reads_python)
		learn_python(libraries, plan);
	/* The cause is told once, to the image for which the file was armed. */
	if (probe_set_lacks(libraries->probes, plan))
		warn(libraries, "probe-failed", true, "%s could not be probed whole: `heapdelta doctor --pid` says why",
		     plan->module->path);
	/* The loader may have worked on between the look and its probe. */
	if (plan->has_loader && !libraries->image->held && libraries->start_ns &&
	    probe_set_armed_ns(libraries->probes, plan) > libraries->start_ns)
		__sync_fetch_and_add(&libraries->image->unheld_loads, 1);
	if (libraries->tracer->filter && plan->has_allocator && !plan->behind_filter)
		warn(libraries, "not-sampled", false,
		     "the allocator in %s was traced exactly, and so more slowly, because nothing can be preloaded in front of it",
		     plan->module->path);
	libraries->has_allocator |= plan->has_allocator;
	libraries->has_loader |= plan->has_loader;
	libraries->has_libc |= plan->has_exit;
}

static bool record(struct libraries *libraries, GError *failure, GError **error)
{
	if (!failure)
		return true;
	warn(libraries, "probe-failed", true, "%s", failure->message);
	g_propagate_error(error, failure);
	return false;
}

/* Also the files that options name. Returns the plans of `loaded`, and keeps the first failure. */
static GPtrArray *arm(struct libraries *libraries, const GPtrArray *loaded, GError **failure)
{
	const struct tracer *tracer = libraries->tracer;
	g_autoptr(GPtrArray) wanted = g_ptr_array_new();

	if (tracer->library)
		g_ptr_array_add(wanted, tracer->library);
	else
		g_ptr_array_extend(wanted, (GPtrArray *)loaded, NULL, NULL);

	guint count = wanted->len;

	marks_add_modules(tracer->marks, wanted);

	GPtrArray *plans = planner_plan(tracer->planner, wanted);

	for (guint i = 0; i < count && !tracer->everywhere; i++)
		libraries->probes->circles |= ((struct plan *)plans->pdata[i])->duties->circles;
	for (guint i = 0; i < plans->len; i++)
		probe_set_arm(libraries->probes, g_ptr_array_index(plans, i), *failure ? NULL : failure);
	g_ptr_array_set_size(plans, (int)count);
	return plans;
}

bool libraries_inherit(struct libraries *libraries, const struct libraries *parent, GError **error)
{
	GError *failure = NULL;
	g_autoptr(GPtrArray) plans = arm(libraries, parent->mapped, &failure);

	g_ptr_array_extend(libraries->mapped, parent->mapped, NULL, NULL);
	libraries->seen_alive = parent->seen_alive;
	libraries->has_allocator = parent->has_allocator;
	libraries->sampling = parent->sampling;
	libraries->sampling.is_on &= libraries->probes->filtered;
	for (guint i = 0; i < plans->len; i++) {
		const struct plan *plan = g_ptr_array_index(plans, i);
		int twin = probe_set_twin(parent->probes, plan);

		/* The child has its parent's breakpoints, so reading one back would prove nothing. */
		if (twin >= 0 && libraries->probes != parent->probes)
			probe_set_arm_twin(libraries->probes, plan, twin, failure ? NULL : &failure);
		learn(libraries, plan, NEVER_LATE);
	}
	return record(libraries, failure, error);
}

bool libraries_add(struct libraries *libraries, struct module *module, int64_t loaded_ns, GError **error)
{
	g_autoptr(GPtrArray) loaded = g_ptr_array_new();

	if (libraries->tracer->library || g_hash_table_contains(libraries->known, module))
		return true;
	if (!module_is_intact(module)) {
		warn(libraries, "library-unread", true,
		     "%s was loaded, and was gone before it could be probed: use `run`", module->path ?: "a library");
		return true;
	}
	if (module->elf)
		g_ptr_array_add(loaded, module);

	GError *failure = NULL;
	g_autoptr(GPtrArray) plans = arm(libraries, loaded, &failure);

	sampling_review(libraries, plans, &failure);
	if (plans->len)
		learn(libraries, g_ptr_array_index(plans, 0), loaded_ns);
	return record(libraries, failure, error);
}

static int by_start(const void *a, const void *b)
{
	return compare(((const struct mapped_code *)a)->mapping.start, ((const struct mapped_code *)b)->mapping.start);
}

/* Opening each of a large program's files at each dlopen would cost more than all the sampling. */
static struct module *module_behind(const struct libraries *libraries, const struct proc_mapping *mapping)
{
	const struct mapped_code key = { *mapping };
	guint index;

	if (g_array_binary_search(libraries->code, &key, by_start, &index)) {
		const struct mapped_code *seen = &g_array_index(libraries->code, struct mapped_code, index);

		if (seen->mapping.end == mapping->end && seen->mapping.inode == mapping->inode)
			return seen->module;
	}
	return modules_open(libraries->tracer->modules, mapping->link);
}

static GArray *find_code(struct libraries *libraries, int thread, GError **failure)
{
	uint64_t loads = __atomic_load_n(&libraries->image->loads, __ATOMIC_ACQUIRE);
	g_autoptr(GArray) mappings = proc_code_mappings(thread);
	g_autoptr(GArray) ranges = array_new(sizeof(struct code_mapping), NULL);
	GArray *code = array_new(sizeof(struct mapped_code), NULL);

	array_for_each(struct proc_mapping, mapping, mappings) {
		struct module *module = module_behind(libraries, mapping);

		if (!module && errno != ENOENT && errno != ESRCH && errno != EINVAL && !*failure)
			set_error(failure,
				  "cannot open %s (%s): add --sudo or run as root, with enough open files allowed",
				  mapping->link, g_strerror(errno));
		if (!module || !module->elf)
			continue;
		g_array_append_val(code, ((struct mapped_code){ *mapping, module }));
		g_array_append_val(ranges, ((struct code_mapping){ mapping->start, mapping->end, mapping->file_offset,
								   module->identity }));
	}
	/* What was read may be another program's, or another process's. */
	if (__atomic_load_n(&libraries->image->fate, __ATOMIC_ACQUIRE)) {
		g_array_set_size(code, 0);
		g_clear_error(failure);
	} else {
		image_set_code(libraries->tracer->programs, libraries->image, loads, ranges);
	}
	return code;
}

static bool lacks_breakpoint(const struct mapped_code *code, const struct site *site, int thread)
{
	uint64_t inside = site->file_offset - code->mapping.file_offset;
	uint8_t in_file, in_memory;
	struct iovec here = { &in_memory, 1 }, there = { GSIZE_TO_POINTER(code->mapping.start + inside), 1 };

	return inside < code->mapping.end - code->mapping.start &&
	       process_vm_readv(thread, &here, 1, &there, 1, 0) == 1 &&
	       pread(code->module->fd, &in_file, 1, (off_t)site->file_offset) == 1 && in_memory == in_file;
}

/* Anyone can make a file with another's identity, and the probes that suit it could crash the other's users. */
static int open_twin(const struct mapped_code *code, GError **failure)
{
	auto_fd twin = open(code->mapping.link, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	g_autoptr(elf_file) file = twin < 0 ? NULL : elf_file_open(twin);

	if (twin < 0 || (file && elf_file_has_code_of(file, code->module->elf)))
		return g_steal_fd(&twin);
	if (!*failure)
		set_error(failure,
			  "%s has the size, time and inode of a file with other code: touch it, and trace again",
			  code->module->path);
	return -1;
}

/* Snapshots and images hold files that agree in identity, and a probe on one does nothing to the others. */
static void arm_twins(struct libraries *libraries, const struct plan *plan, const GArray *all, int thread,
		      GError **failure)
{
	const struct site *site = probe_set_sample(libraries->probes, plan);

	array_for_each(struct mapped_code, code, all) {
		if (!site || code->module != plan->module || !lacks_breakpoint(code, site, thread) ||
		    libraries->image->fate ||
		    modules_open(libraries->tracer->modules, code->mapping.link) != code->module)
			continue;

		auto_fd twin = open_twin(code, failure);

		if (twin >= 0 && probe_set_arm_twin(libraries->probes, plan, twin, *failure ? NULL : failure) &&
		    lacks_breakpoint(code, site, thread) && !libraries->image->fate && !*failure)
			set_error(failure, "the kernel set no breakpoints in %s: map it privately and read-only",
				  plan->module->path);
	}
}

static void set_mapped(struct libraries *libraries, GArray *all)
{
	g_autoptr(GPtrArray) before = g_steal_pointer(&libraries->mapped);
	g_autoptr(GHashTable) now = g_hash_table_new(NULL, NULL);

	g_array_unref(libraries->code);
	libraries->code = g_array_ref(all);
	libraries->mapped = g_ptr_array_new();
	array_for_each(struct mapped_code, code, all)
		if (g_hash_table_add(now, code->module))
			g_ptr_array_add(libraries->mapped, code->module);
	for (guint i = 0; i < before->len; i++)
		if (!g_hash_table_contains(now, g_ptr_array_index(before, i)))
			modules_preserve(libraries->tracer->modules, g_ptr_array_index(before, i));
}

bool libraries_look(struct libraries *libraries, int thread, GError **error)
{
	struct image *image = libraries->image;
	int64_t loaded_ns = image->held && !libraries_are_stale(libraries) ? NEVER_LATE : 0;
	GError *failure = NULL;

	libraries->unheld_loads = image->unheld_loads;
	if (loaded_ns != NEVER_LATE) /* a file may have been unloaded, rewritten and loaded again */
		g_array_set_size(libraries->code, 0);

	bool unreported = __atomic_exchange_n(&image->unreported, false, __ATOMIC_SEQ_CST);
	g_autoptr(GArray) code = find_code(libraries, thread, &failure);

	if (!code->len) { /* it has just ended */
		if (unreported)
			__sync_fetch_and_add(&image->counters[COUNT_LIBRARY_LOST], 1);
		return record(libraries, failure, error);
	}
	libraries->seen_alive = true;
	set_mapped(libraries, code);

	g_autoptr(GPtrArray) plans = arm(libraries, libraries->mapped, &failure);

	sampling_review(libraries, plans, &failure);
	for (guint i = 0; i < plans->len; i++) {
		const struct plan *plan = g_ptr_array_index(plans, i);

		if (!g_hash_table_contains(libraries->known, plan->module))
			arm_twins(libraries, plan, code, thread, &failure);
		learn(libraries, plan, loaded_ns);
	}
	return record(libraries, failure, error);
}

bool libraries_may_grow(const struct libraries *libraries)
{
	static const char *const loaders[] = { "dlopen",      "dlmopen",      "execve", "execv",  "execvp",
					       "execvpe",     "execl",	      "execlp", "execle", "fexecve",
					       "posix_spawn", "posix_spawnp", "system", "popen",  NULL };

	for (guint i = 0; i < libraries->mapped->len; i++) {
		const struct module *module = g_ptr_array_index(libraries->mapped, i);

		if (module->is_too_slow || elf_file_imports_any(module->elf, loaders))
			return true;
	}
	return false;
}
