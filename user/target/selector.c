#include "target/selector.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>

#include "target/proc.h"

#define MAX_PARTS 64

/* Of the part that begins here: a bracket, an escaped character, or a plain one. */
static size_t part_length(const char *glob)
{
	if (glob[0] == '\\' && glob[1])
		return 2;
	if (glob[0] != '[')
		return 1;

	const char *at = glob + 1 + (glob[1] == '!' || glob[1] == '^');

	for (at += *at == ']'; *at && *at != ']'; at++)
		if (at[0] == '[' && at[1] == ':' && strstr(at, ":]"))
			at = strstr(at, ":]") + 1;
	return *at ? at + 1 - glob : 1;
}

/* Each part matches one character, and fnmatch() says which. Returns the next free bit. */
static int add_glob(struct name_filter *filter, const char *glob, int bit)
{
	/* The kernel keeps only the start of a long name. */
	int characters_left = NAME_SIZE - 1;

	filter->first |= 1ull << bit;
	for (const char *at = glob; *at && characters_left && bit < MAX_PARTS; bit++) {
		g_autofree char *part = g_strndup(at, *at == '*' ? strspn(at, "*") : part_length(at));

		at += strlen(part);
		if (*part == '*') {
			filter->stars |= 1ull << bit;
			continue;
		}
		characters_left--;
		for (int c = 1; c < 256; c++)
			if (!fnmatch(part, (char[]){ (char)c, '\0' }, 0))
				filter->accepts[c] |= 1ull << bit;
	}
	if (bit < MAX_PARTS)
		filter->last |= 1ull << bit;
	return bit + 1;
}

static bool open_cgroup(struct selector *selector, const char *path, GError **error)
{
	static const char *const mounts[] = { "", "/sys/fs/cgroup/unified", "/sys/fs/cgroup" };

	for (size_t i = 0; i < G_N_ELEMENTS(mounts); i++) {
		g_autofree char *full = g_build_filename(mounts[i], path, NULL);
		auto_fd directory = open(full, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		struct statfs system;

		if (!fstatfs(directory, &system) && system.f_type == CGROUP2_SUPER_MAGIC) {
			selector->cgroup_path = g_steal_pointer(&full);
			selector->cgroup = g_steal_fd(&directory);
			return true;
		}
	}
	return fail(error, "--cgroup %s is no cgroup of version 2: give the path after 0:: in /proc/PID/cgroup", path);
}

struct selector *selector_create(char **globs, const char *cgroup, GError **error)
{
	g_autoptr(selector) selector = g_new0(struct selector, 1);
	int bit = 0;

	selector->cgroup = -1;
	for (; globs && *globs; globs++) {
		bit = bit < MAX_PARTS ? add_glob(&selector->names, *globs, bit) : MAX_PARTS + 1;
		if (bit > MAX_PARTS) {
			set_error(error, "the --comm globs are too long: give about %d characters in all", MAX_PARTS);
			return NULL;
		}
	}
	return !cgroup || open_cgroup(selector, cgroup, error) ? g_steal_pointer(&selector) : NULL;
}

void selector_destroy(struct selector *selector)
{
	close_fd(&selector->cgroup);
	g_free(selector->cgroup_path);
	g_free(selector);
}

static void add_members(GArray *pids, const char *cgroup)
{
	g_autofree char *list = g_build_filename(cgroup, "cgroup.procs", NULL);
	g_autofree char *lines = NULL;

	g_file_get_contents(list, &lines, NULL, NULL);
	for (char *at = lines; at && g_ascii_isdigit(*at); at++) {
		int pid = (int)g_ascii_strtoll(at, &at, 10); /* 0 for one in another pid namespace */

		if (pid)
			g_array_append_val(pids, pid);
	}
}

static GArray *members_under(const char *top)
{
	GArray *pids = array_new(sizeof(int), NULL);
	g_autoptr(GPtrArray) cgroups = g_ptr_array_new_with_free_func(g_free);

	g_ptr_array_add(cgroups, g_strdup(top));
	for (guint i = 0; i < cgroups->len; i++) {
		const char *cgroup = g_ptr_array_index(cgroups, i);
		g_autoptr(GDir) directory = g_dir_open(cgroup, 0, NULL);

		if (directory)
			add_members(pids, cgroup);
		for (const char *name; directory && (name = g_dir_read_name(directory));)
			g_ptr_array_add(cgroups, g_build_filename(cgroup, name, NULL));
	}
	return pids;
}

GArray *selector_candidates(const struct selector *selector)
{
	GArray *pids = selector->cgroup_path ? members_under(selector->cgroup_path) : proc_all();
	int self = getpid();

	for (guint i = pids->len; i-- > 0;)
		if (g_array_index(pids, int, i) == self)
			g_array_remove_index(pids, i);
	return pids;
}

bool selector_wants(const struct selector *selector, int pid)
{
	g_autofree char *name = selector->names.first ? proc_name(pid) : g_strdup("");

	if (strlen(name) >= NAME_SIZE) /* a kernel thread's */
		name[NAME_SIZE - 1] = '\0';
	return name_matches(&selector->names, name);
}
