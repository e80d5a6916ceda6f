#include "trace/programs.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "skeleton.h"
#include "target/proc.h"
#include "trace/links.h"

#define BUFFER_BYTES_PER_CHANGE 32
#define FEWER_CHANGES 4 /* each harvest reads a whole map, however empty */
#define BATCH 4096
#define SHARED_TABLE (4 << 20)

static int print_libbpf(enum libbpf_print_level level, const char *format, va_list arguments)
{
	return level == LIBBPF_WARN && g_getenv("HEAPDELTA_DEBUG") ? vfprintf(stderr, format, arguments) : 0;
}

static size_t map_size(const struct bpf_map *map)
{
	return (size_t)bpf_map__value_size(map) * bpf_map__max_entries(map);
}

static void *share_map(const struct bpf_map *map)
{
	void *memory = mmap(NULL, map_size(map), PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);

	return memory == MAP_FAILED ? NULL : memory;
}

static void unshare_map(void *memory, const struct bpf_map *map)
{
	if (memory)
		munmap(memory, map_size(map));
}

static bool explain_failure(int cause, GError **error)
{
	if (cause == EPERM || (cause == EACCES && geteuid()))
		return fail(
			error,
			"no right to load BPF programs: add --sudo or run as root, in a container with --privileged");
	if (cause == ENOMEM)
		return fail(error, "the kernel has no memory for the BPF maps: lower --max-blocks or --buffer");
	return fail(error,
		    "the kernel refused the BPF programs (%s): use Linux 6.1 or later with uprobes, and set "
		    "HEAPDELTA_DEBUG=1 to see why",
		    g_strerror(cause));
}

/*
 * The array takes all its memory at once, and the map as it fills. So up to the default the two share the blocks.
 * Past it the array has a slot for each and more, and about one block in twenty finds its bucket full.
 */
static void size_blocks(struct programs *programs, const struct limits *limits)
{
	int64_t most = limits->max_blocks, slots = most * 9 / 16, spilled = most / 2;

	if (limits->few_blocks || most <= SMALL_TABLE) {
		slots = 0;
		spilled = most;
	} else if (most > SHARED_TABLE) {
		slots = most * 5 / 4;
		spilled = most / 4;
	}
	programs->bucket_count = slots / BUCKET_SLOTS;
	programs->skeleton->rodata->bucket_count = programs->bucket_count;
	bpf_map__set_max_entries(programs->skeleton->maps.buckets, programs->bucket_count ?: 1);
	bpf_map__set_max_entries(programs->skeleton->maps.blocks, spilled);
}

static bool load(struct programs *programs, const struct limits *limits, GError **error)
{
	struct skeleton *skeleton = programs->skeleton;
	struct stat namespace;

	if (!proc_is_ours() || stat("/proc/self/ns/pid", &namespace))
		return fail(error, "/proc is missing, or is that of another pid namespace: mount it afresh");
	skeleton->rodata->pid_namespace = namespace.st_ino;
	programs->changes_capacity =
		limits->buffer_bytes / BUFFER_BYTES_PER_CHANGE / (limits->few_blocks ? FEWER_CHANGES : 1);
	size_blocks(programs, limits);
	bpf_map__set_max_entries(skeleton->maps.changes_0, programs->changes_capacity);
	bpf_map__set_max_entries(skeleton->maps.changes_1, programs->changes_capacity);
	bpf_map__set_max_entries(skeleton->maps.ring, 1u << g_bit_storage(limits->buffer_bytes - 1));
	programs->multi = links_have_multi();
	if (programs->multi) {
		bpf_program__set_expected_attach_type(skeleton->progs.on_site, ATTACH_UPROBE_MULTI);
		bpf_program__set_expected_attach_type(skeleton->progs.on_return, ATTACH_UPROBE_MULTI);
	}
	/* This attaches the tracepoints alone: the uprobes' sections name no target. */
	if (skeleton__load(skeleton) || skeleton__attach(skeleton))
		return explain_failure(errno, error);
	programs->on_site = bpf_program__fd(skeleton->progs.on_site);
	programs->on_return = bpf_program__fd(skeleton->progs.on_return);
	programs->images = share_map(skeleton->maps.images);
	programs->probes = share_map(skeleton->maps.probes);
	programs->roles = share_map(skeleton->maps.roles);
	programs->duties = share_map(skeleton->maps.duties);
	programs->control = share_map(skeleton->maps.control);
	if (!programs->images || !programs->probes || !programs->roles || !programs->duties || !programs->control)
		return explain_failure(errno, error);
	programs->control->last_module = FIRST_MODULE;
	programs->control->tracer_pid = getpid();
	programs->max_blocks = limits->max_blocks;
	programs->maps = (struct map_fds){
		.ring = bpf_map__fd(skeleton->maps.ring),
		.processes = bpf_map__fd(skeleton->maps.processes),
		.free_images = bpf_map__fd(skeleton->maps.free_images),
		.code_pages = bpf_map__fd(skeleton->maps.code_pages),
		.buckets = bpf_map__fd(skeleton->maps.buckets),
		.blocks = bpf_map__fd(skeleton->maps.blocks),
		.awaited_calls = bpf_map__fd(skeleton->maps.awaited_calls),
		.pack_calls = bpf_map__fd(skeleton->maps.pack_calls),
	};
	return true;
}

struct programs *programs_load(const struct limits *limits, GError **error)
{
	g_autoptr(programs) programs = g_new0(struct programs, 1);
	LIBBPF_OPTS(bpf_object_open_opts, options, .btf_custom_path = KERNEL_BTF);

	if (access(KERNEL_BTF, R_OK)) {
		set_error(error, "the kernel has no BTF at " KERNEL_BTF
				 ": boot one built with CONFIG_DEBUG_INFO_BTF=y, and in a container mount /sys");
		return NULL;
	}
	libbpf_set_print(print_libbpf);
	/* Given the path, libbpf leaves the modules' BTF alone, which only CAP_SYS_ADMIN may read. */
	programs->skeleton = skeleton__open_opts(&options);
	if (!programs->skeleton) {
		explain_failure(errno, error);
		return NULL;
	}
	return load(programs, limits, error) ? g_steal_pointer(&programs) : NULL;
}

void programs_destroy(struct programs *programs)
{
	if (programs->skeleton) {
		unshare_map(programs->images, programs->skeleton->maps.images);
		unshare_map(programs->probes, programs->skeleton->maps.probes);
		unshare_map(programs->roles, programs->skeleton->maps.roles);
		unshare_map(programs->duties, programs->skeleton->maps.duties);
		unshare_map(programs->control, programs->skeleton->maps.control);
	}
	skeleton__destroy(programs->skeleton);
	g_free(programs);
}

bool programs_follow_all(struct programs *programs, const struct name_filter *names, int cgroup, GError **error)
{
	int key = 0;

	if (cgroup >= 0 && bpf_map_update_elem(bpf_map__fd(programs->skeleton->maps.cgroup), &key, &cgroup, BPF_ANY))
		return fail(error, "the kernel cannot filter by that cgroup (%s): give one of cgroup v2",
			    g_strerror(errno));
	programs->control->names = *names;
	__atomic_store_n(&programs->control->following, FOLLOW_ALL, __ATOMIC_SEQ_CST);
	return true;
}

int programs_take_hold(struct programs *programs, int thread, int signal)
{
	int map = bpf_map__fd(programs->skeleton->maps.holds);
	struct hold_note note;

	if (bpf_map_lookup_elem(map, &thread, &note) || (int)note.signal != signal || bpf_map_delete_elem(map, &thread))
		return 0;
	return (int)note.pid;
}

void programs_set_module(struct programs *programs, const struct file_identity *identity, struct module_layout *layout)
{
	int map = bpf_map__fd(programs->skeleton->maps.modules);
	struct module_layout known;

	layout->id = __sync_add_and_fetch(&programs->control->last_module, 1);
	if (bpf_map_update_elem(map, identity, layout, BPF_NOEXIST) && !bpf_map_lookup_elem(map, identity, &known)) {
		layout->id = known.id;
		bpf_map_update_elem(map, identity, layout, BPF_EXIST);
	}
}

void programs_set_python(struct programs *programs, uint32_t module, const struct python_build *build)
{
	bpf_map_update_elem(bpf_map__fd(programs->skeleton->maps.python_builds), &module, build, BPF_ANY);
}

static bool has_writers(struct programs *programs, int side)
{
	int cpus = libbpf_num_possible_cpus(), key = 0;
	g_autofree struct writers *writers = g_new0(struct writers, cpus);

	bpf_map_lookup_elem(bpf_map__fd(programs->skeleton->maps.writers), &key, writers);
	for (int cpu = 0; cpu < cpus; cpu++)
		if (writers[cpu].count[side])
			return true;
	return false;
}

int programs_switch_sides(struct programs *programs)
{
	int old = (int)__atomic_fetch_xor(&programs->control->side, 1, __ATOMIC_SEQ_CST);

	while (has_writers(programs, old))
		g_usleep(50);
	return old;
}

bool programs_take_changes(struct programs *programs, int side, change_visitor *visit, void *data)
{
	int map = bpf_map__fd(side ? programs->skeleton->maps.changes_1 : programs->skeleton->maps.changes_0);
	g_autofree struct change_key *keys = g_new(struct change_key, BATCH);
	g_autofree struct change_value *values = g_new(struct change_value, BATCH);
	uint64_t position = 0;
	int result = programs->control->changes[side] ? 0 : -ENOENT;

	while (!result) {
		uint32_t count = BATCH;

		result = bpf_map_lookup_and_delete_batch(map, &position, &position, keys, values, &count, NULL);
		for (uint32_t i = 0; i < count && (!result || result == -ENOENT); i++)
			visit(&keys[i], &values[i], data);
	}
	programs->control->changes[side] = 0;
	return result == -ENOENT;
}
