#include "trace/tracee.h"

#include <errno.h>
#include <poll.h>
#include <sys/pidfd.h>

#include "base/descriptors.h"
#include "base/units.h"
#include "target/proc.h"
#include "trace/images.h"
#include "trace/links.h"

#define NOTABLE_COST_NS (2 * NS_PER_S)

#define warn(tracee, ...) collector_warn((tracee)->tracer->collector, (tracee)->image, __VA_ARGS__)

static struct tracee *tracee_new(struct tracer *tracer, int pid, int thread, uint32_t owner)
{
	struct tracee *tracee = g_new(struct tracee, 1);

	*tracee = (struct tracee){
		.tracer = tracer,
		.pid = pid,
		.thread = thread,
		.process = -1,
		.probes = tracer->everywhere ?: probe_set_create(tracer->programs, pid, thread, owner),
	};
	tracee->probes->filtered = tracer->filter;
	return tracee;
}

static void place_marker(struct tracee *tracee, enum marker_source source, const char *label)
{
	/* Once the image has ended, /proc speaks of another. */
	struct proc_status status = proc_status(tracee->image->fate ? 0 : tracee->thread);
	struct marker_details details = { now_ns(), status.rss_bytes, status.threads, source, status.file_bytes };

	collector_mark(tracee->tracer->collector, tracee->image, details, label);
}

bool tracee_mark(struct tracee *tracee, enum marker_source source, const char *label)
{
	bool counting = tracee->image->counting && tracee->description;

	if (counting)
		place_marker(tracee, source, label);
	return counting;
}

/* With one library probed, only the processes that call it are of interest. */
static bool is_bystander(const struct tracee *tracee)
{
	return tracee->tracer->everywhere && tracee->tracer->library && !tracee->image->walks;
}

static void publish(struct tracee *tracee)
{
	if (!tracee->description || !tracee->image->epochs || is_bystander(tracee) ||
	    (tracee->published && tracee->description->is_sampled == tracee->libraries->sampling.is_on))
		return;
	tracee->description->is_sampled = tracee->libraries->sampling.is_on;
	collector_publish(tracee->tracer->collector, tracee->image, tracee->description);
	tracee->published = true;
}

static bool is_traceable(const struct tracee *tracee)
{
	return tracee->executable->elf;
}

bool tracee_is_loaded(const struct tracee *tracee)
{
	/* musl's loader is its libc, so libc's presence tells only once the loader has reported. */
	return !is_traceable(tracee) || elf_file_is_static(tracee->executable->elf) ||
	       (tracee->image->loader_calls && tracee->libraries->has_libc);
}

static void warn_of_unseen_heap(struct tracee *tracee)
{
	const struct libraries *libraries = tracee->libraries;
	bool was_loading = libraries->has_loader && !libraries->has_libc && tracee->image->loader_calls < 2;

	if (tracee->tracer->without_heap && is_traceable(tracee))
		return;
	if (tracee->executable->is_go)
		warn(tracee, "no-allocator", true,
		     "it is a Go program, whose heap does not come from malloc and was not seen: use Go's own pprof");
	else if (libraries->has_allocator || was_loading || tracee->tracer->library)
		return;
	else if (tracee->executable->fd >= 0 && !is_traceable(tracee))
		warn(tracee, "exec-untraced", true, "it is not a 64-bit x86 program, and could not be traced");
	else if (!libraries->seen_alive)
		warn(tracee, "process-missed", true, "it ended before its allocator could be found: use `run`");
	else
		warn(tracee, "no-allocator", true,
		     "no malloc was found, so the heap was not seen: trace a build that is dynamically linked, or not "
		     "stripped");
}

/* For an image whose counting never began. It is reported only if no later one can stand for its process. */
static void end_uncounted_image(struct tracee *tracee, bool is_last)
{
	const struct image *image = tracee->image;

	tracee->missed |= tracee->description && !image->lender && !image->held;
	if (!tracee->description || !((tracee->missed && is_last) || image->counters[COUNT_PROCESS_LOST]))
		return;
	place_marker(tracee, SOURCE_START, NULL);
	place_marker(tracee, SOURCE_END, NULL);
	warn(tracee, "process-missed", true, "it ended before it could be probed: use `run`, which holds each process");
}

static void end_counted_image(struct tracee *tracee)
{
	const struct image *image = tracee->image;

	if (image->counting || !collector_has_end(tracee->tracer->collector, image))
		place_marker(tracee, SOURCE_END, NULL);
	/* For the warnings. Tracing may have stopped while the loader was at work. */
	if (!image->fate && !is_bystander(tracee) &&
	    (libraries_are_stale(tracee->libraries) || !tracee->libraries->has_allocator))
		libraries_look(tracee->libraries, tracee->thread, NULL);
	if (image->departures)
		warn(tracee, "return-unseen", true,
		     "a function jumped through a pointer and was not seen to return, so a marker, a handle or a block "
		     "may be missing: --mark-on needs no return");
	if (image->held && tracee->executable->is_sanitized)
		warn(tracee, "ptrace-conflict", false,
		     "its LeakSanitizer, if that is on, cannot work under ptrace: add --no-ptrace");
	warn_of_unseen_heap(tracee);
	if (!tracee->libraries->sampling.is_on && !tracee->tracer->filter && tracee->cost.spent_ns > NOTABLE_COST_NS)
		warn(tracee, "costly", false,
		     "counting %s calls one by one cost it about %.0f s of CPU time; `run --sample 128k` would "
		     "save nearly all of that, and give estimates with their error",
		     grouped((int64_t)image->walks), (double)tracee->cost.spent_ns / NS_PER_S);
}

static void end_image(struct tracee *tracee, bool is_last)
{
	struct image *image = tracee->image;

	if (image->epochs)
		end_counted_image(tracee);
	else
		end_uncounted_image(tracee, is_last);
	publish(tracee);
	if (image->fate)
		sweeper_add(tracee->tracer->sweeper, image);
	g_clear_pointer(&tracee->libraries, libraries_destroy);
	g_clear_pointer(&tracee->description, process_destroy);
	tracee->image = NULL;
	collector_retire(tracee->tracer->collector, image, image->jit ? perf_file_open(&tracee->perf_file) : -1);
	close_fd(&tracee->perf_file.directory);
}

void tracee_destroy(struct tracee *tracee)
{
	if (tracee->image->fate != FATE_DEAD)
		image_forget_process(tracee->tracer->programs, tracee->pid);
	end_image(tracee, true);
	if (!tracee->tracer->everywhere)
		probe_set_destroy(tracee->probes);
	close_fd(&tracee->process);
	g_free(tracee);
}

static void set_image(struct tracee *tracee, struct image *image, struct module *executable, int parent_pid,
		      GStrv command)
{
	bool places_marker =
		executable == tracee->tracer->own_executable && command[0] && !g_strcmp0(command[1], "mark");

	tracee->image = image;
	tracee->executable = executable;
	tracee->libraries = libraries_create(tracee->tracer, tracee->probes, image);
	tracee->perf_file = image->lender ? (struct perf_file){ .directory = -1 } : perf_file_locate(tracee->thread);
	tracee->published = false;
	tracee->walks_at_look = 0;
	tracee->cost = (struct cost){ 0 };
	if (!places_marker)
		tracee->description = process_create(&(struct process){
			.pid = tracee->pid,
			.parent_pid = parent_pid,
			.command = command,
			.executable = executable->path,
			.is_interpreter = executable->is_interpreter,
			.is_static = executable->elf && elf_file_is_static(executable->elf),
		});
}

/* The runtime moves its stacks, and dies of a return address that it does not know. */
static void spare_go(struct tracee *tracee)
{
	struct probe_set *probes = tracee->probes;
	bool spared = tracee->executable->is_go && tracee->tracer->uses_return_probes;

	if (probes->without_return_probes != spared) {
		bool had_links = probes->links->len;

		if (had_links)
			probe_set_clear(probes);
		if (had_links && spared)
			links_wait_until_closed();
		probes->without_return_probes = spared;
	}
	if (spared && !tracee->tracer->without_heap && !tracee->tracer->filter)
		warn(tracee, "no-return-probes", true,
		     "malloc was not traced, because return probes could kill a Go program: add --no-return-probes");
}

static bool look(struct tracee *tracee, GError **error)
{
	tracee->walks_at_look = tracee->image->walks;
	return is_bystander(tracee) || libraries_look(tracee->libraries, tracee->thread, error);
}

/* Arms the image and, unless the kernel has done so, starts counting it. */
static bool begin_image(struct tracee *tracee, GError **error)
{
	struct image *image = tracee->image;
	bool armed = image->lender || look(tracee, error);

	image->armed = true;
	if (image->epochs || image->lender || image->fate || !tracee->description)
		return armed;
	place_marker(tracee, SOURCE_START, NULL);
	tracee->libraries->start_ns = now_ns();
	if (image->held)
		return armed;
	warn(tracee, "joined-late", false, "it was joined while it ran: blocks and handles from before are not known");
	/* The loader's probe works only from now on, and a library may have come since that look. */
	return armed && look(tracee, error);
}

static struct module *open_executable(struct tracer *tracer, int pid, int thread, GError **error)
{
	g_autofree char *link = g_strdup_printf("/proc/%d/exe", thread);
	struct module *executable = modules_open(tracer->modules, link);

	if (!executable && (errno == EACCES || errno == EPERM))
		set_error(error, "no right to read process %d: add --sudo or run as root", pid);
	else if (!executable)
		set_error(error, "process %d has no program to trace: give one that is alive", pid);
	return executable;
}

static bool check_traceable(const struct tracee *tracee, GError **error)
{
	return is_traceable(tracee) ||
	       fail(error, "%s is not a 64-bit x86 program: trace one that is", tracee->executable->path);
}

struct tracee *tracee_join(struct tracer *tracer, int pid, enum joining how, GError **error)
{
	auto_fd process = descriptor_keep(pidfd_open(pid, 0));
	int thread = proc_live_thread(pid, 0);
	bool needs_no_files = thread && tracer->everywhere && tracer->library;
	struct module *executable = open_executable(tracer, pid, thread, needs_no_files ? NULL : error);

	if (!executable && needs_no_files)
		executable = modules_find(tracer->modules, &(struct file_identity){ 0 });

	struct image template = { .held = how == JOIN_HELD_LAUNCHER, .owner = !tracer->everywhere, .anchor = thread };
	struct image *image = executable ? collector_join(tracer->collector, pid, &template) : NULL;

	if (executable && !image && errno != EEXIST)
		set_error(error, "too many processes: trace at most %d at once", MAX_IMAGES);
	if (!image)
		return NULL;

	struct tracee *tracee = tracee_new(tracer, pid, thread, image->owner);
	g_auto(GStrv) command = proc_command(thread);

	tracee->process = g_steal_fd(&process);
	roots_add(modules_roots(tracer->modules), thread);
	set_image(tracee, image, executable, (int)proc_status(pid).parent_pid, command);
	tracee->libraries->is_launcher = how != JOIN_RUNNING;
	if (how != JOIN_RUNNING)
		g_clear_pointer(&tracee->description, process_destroy);
	spare_go(tracee);
	if (how != JOIN_HELD_LAUNCHER && begin_image(tracee, error) && !needs_no_files)
		check_traceable(tracee, error);
	publish(tracee);
	return tracee;
}

bool tracee_expect(struct tracee *tracee, struct module *program, GError **error)
{
	tracee->executable = program;
	spare_go(tracee);
	return look(tracee, error) && libraries_add(tracee->libraries, program, 0, error) &&
	       (!tracee->tracer->filter || libraries_add(tracee->libraries, tracee->tracer->filter, 0, error));
}

static void take_birth(struct tracee *tracee, const struct birth_event *birth, size_t size)
{
	struct modules *modules = tracee->tracer->modules;
	struct image *image = image_at(tracee->tracer->programs, birth->start.moment.image);
	const char *words = birth->executable.names + birth->executable.names_size;
	size_t words_size = (const char *)birth + size - words;
	g_auto(GStrv) command = words_size ? proc_split_command(words, words_size) : proc_command(tracee->pid);

	if (birth->by_exec)
		roots_add(modules_roots(modules), tracee->pid);

	struct module *executable = modules_find(modules, &modules_add_record(modules, &birth->executable)->identity);

	if (executable->fd < 0) /* it may have been deleted, or never have had a path */
		open_executable(tracee->tracer, tracee->pid, tracee->pid, NULL);
	set_image(tracee, image, executable, (int)birth->parent_pid, command);
	tracee->libraries->start_ns = birth->start.moment.epoch ? (int64_t)birth->start.marker.time_ns : 0;
}

/* The executable is armed apart, since the process may be gone before the look. */
static bool begin_program(struct tracee *tracee, GError **error)
{
	bool armed = begin_image(tracee, error);

	if (tracee->libraries->start_ns)
		armed &= libraries_add(tracee->libraries, tracee->executable, 0, armed ? error : NULL);
	publish(tracee);
	return armed;
}

struct tracee *tracee_create(struct tracer *tracer, const struct birth_event *birth, size_t size,
			     const struct tracee *parent)
{
	const struct image *image = image_at(tracer->programs, birth->start.moment.image);
	struct tracee *tracee = tracee_new(tracer, (int)birth->pid, (int)birth->pid, image->owner);

	take_birth(tracee, birth, size);
	spare_go(tracee);
	if (parent && parent->image->unfiltered) {
		tracee->probes->filtered = false;
		tracee->image->unfiltered = true;
	}
	if (parent && (tracer->everywhere || image->fate != FATE_DEAD))
		libraries_inherit(tracee->libraries, parent->libraries, NULL);
	begin_program(tracee, NULL);
	return tracee;
}

/* Links follow one thread, and the perf kind is dropped by an exec that raises rights. */
static bool links_survived_exec(const struct tracee *tracee, const struct birth_event *birth)
{
	if (!birth->by_anchor || tracee->probes->thread != tracee->pid)
		return false;
	return tracee->tracer->programs->multi ||
	       !(tracee->executable->raises_rights || proc_is_secure_exec(tracee->pid));
}

bool tracee_exec(struct tracee *tracee, const struct birth_event *birth, size_t size, GError **error)
{
	end_image(tracee, false);
	tracee->thread = tracee->pid;
	take_birth(tracee, birth, size);
	if (tracee->tracer->filter && !tracee->probes->filtered) {
		/* The new program may take the filter, and no block must count twice. */
		probe_set_clear(tracee->probes);
		links_wait_until_closed();
		tracee->probes->filtered = true;
	} else if (!tracee->tracer->everywhere && !links_survived_exec(tracee, birth)) {
		probe_set_clear(tracee->probes);
	}
	spare_go(tracee);

	bool armed = begin_program(tracee, error) && check_traceable(tracee, error);

	tracee->missed &= !tracee->image->epochs;
	return armed;
}

void tracee_lose_thread(struct tracee *tracee, int thread)
{
	g_autoptr(GError) failure = NULL;
	int heir = thread == tracee->thread ? proc_live_thread(tracee->pid, thread) : 0;

	if (!heir)
		return;
	tracee->thread = heir;
	tracee->image->anchor = heir;
	if (!tracee->tracer->everywhere && !probe_set_follow(tracee->probes, heir, &failure))
		warn(tracee, "probe-failed", true, "%s", failure->message);
	tracee->image->code_salt += tracee->image->code_salt != 0;
	/* It was on its way out as well. */
	if (proc_status(heir).rss_bytes < 0)
		__sync_bool_compare_and_swap(&tracee->image->anchor, heir, 0);
}

void tracee_catch_up(struct tracee *tracee)
{
	if (tracee->image->fate)
		return;
	if (!tracee->image->anchor)
		tracee_lose_thread(tracee, tracee->thread);
	if (tracee->image->counting && libraries_are_stale(tracee->libraries))
		look(tracee, NULL);
}

void tracee_check(struct tracee *tracee)
{
	struct image *image = tracee->image;

	if (poll(&(struct pollfd){ tracee->process, POLLIN, 0 }, 1, 0) > 0 &&
	    __sync_bool_compare_and_swap(&image->fate, FATE_ALIVE, FATE_DEAD))
		image_forget_process(tracee->tracer->programs, tracee->pid);
	if (!image->fate)
		cost_update(&tracee->cost, tracee->pid, image->walks);
	/* Nothing tells of new code while the loader has no probe. */
	if (tracee->tracer->library && !image->fate && image->walks != tracee->walks_at_look)
		look(tracee, NULL);
	publish(tracee);
}
