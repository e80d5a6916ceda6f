#include "target/proc.h"

#include <elf.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/units.h"

enum { STAT_KERNEL_TIME = 13, STAT_START_TIME = 20 };

/* Empty if it cannot be read. */
static char *read_file(int pid, const char *name, size_t *size)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
	char *contents;

	*size = 0;
	return g_file_get_contents(path, &contents, size, NULL) ? contents : g_strdup("");
}

static int64_t field(const char *status, const char *key)
{
	const char *line = strstr(status, key);

	return line ? g_ascii_strtoll(line + strlen(key), NULL, 10) : -1;
}

static int64_t second_field(const char *status, const char *key)
{
	const char *line = strstr(status, key);

	return line ? field(line + strlen(key) + 1, "\t") : -1;
}

static int64_t last_field(const char *status, const char *key)
{
	const char *line = strstr(status, key);
	const char *tab = line ? memrchr(line, '\t', strcspn(line + 1, "\n")) : NULL;

	return tab ? g_ascii_strtoll(tab, NULL, 10) : -1;
}

struct proc_status proc_status(int pid)
{
	size_t size;
	g_autofree char *status = read_file(pid, "status", &size);
	int64_t rss_kib = field(status, "\nVmRSS:");

	return (struct proc_status){
		.pid = field(status, "\nTgid:"),
		.parent_pid = field(status, "\nPPid:"),
		.threads = field(status, "\nThreads:"),
		.rss_bytes = rss_kib < 0 ? -1 : rss_kib * 1024,
		.file_bytes = rss_kib < 0 ? -1 : (rss_kib - field(status, "\nRssAnon:")) * 1024,
		.seccomp = field(status, "\nSeccomp:"),
		.uid = field(status, "\nUid:"),
		.effective_uid = second_field(status, "\nUid:"),
		.inner_pid = last_field(status, "\nNStgid:"),
		.is_stopped = strstr(status, "\nState:\tT"),
	};
}

GStrv proc_command(int pid)
{
	size_t size;
	g_autofree char *words = read_file(pid, "cmdline", &size);

	return proc_split_command(words, size);
}

GStrv proc_split_command(const char *words, size_t size)
{
	GPtrArray *command = g_ptr_array_new();

	for (const char *word = words, *end = words + size; word < end; word += strnlen(word, end - word) + 1)
		g_ptr_array_add(command, g_strndup(word, strnlen(word, end - word)));
	g_ptr_array_add(command, NULL);
	return (GStrv)g_ptr_array_free(command, false);
}

char *proc_name(int pid)
{
	size_t size;
	char *name = read_file(pid, "comm", &size);

	if (size)
		name[size - 1] = '\0';
	return name;
}

/* A field of its stat line, which is in ticks. They count from the name, which may hold spaces. */
static int64_t stat_ns(int pid, guint position)
{
	size_t size;
	g_autofree char *line = read_file(pid, "stat", &size);
	g_auto(GStrv) fields = g_strsplit(strrchr(line, ')') ?: "", " ", (int)position + 2);

	if (g_strv_length(fields) <= position)
		return -1;
	return g_ascii_strtoll(fields[position], NULL, 10) * (NS_PER_S / sysconf(_SC_CLK_TCK));
}

int64_t proc_age_s(int pid)
{
	int64_t started_ns = stat_ns(pid, STAT_START_TIME);
	struct timespec now;

	clock_gettime(CLOCK_BOOTTIME, &now);
	return started_ns < 0 ? 0 : now.tv_sec - started_ns / NS_PER_S;
}

int64_t proc_kernel_ns(int pid)
{
	return stat_ns(pid, STAT_KERNEL_TIME);
}

int proc_pid_of(int pidfd)
{
	size_t size;
	g_autofree char *name = g_strdup_printf("fdinfo/%d", pidfd);
	g_autofree char *info = read_file(getpid(), name, &size);

	return (int)field(info, "\nPid:");
}

static GArray *numbers_in(const char *path)
{
	g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
	GArray *numbers = array_new(sizeof(int), NULL);

	for (const char *name; directory && (name = g_dir_read_name(directory));) {
		int number = (int)g_ascii_strtoll(name, NULL, 10);

		if (number)
			g_array_append_val(numbers, number);
	}
	return numbers;
}

GArray *proc_all(void)
{
	return numbers_in("/proc");
}

int proc_live_thread(int pid, int other_than)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
	g_autoptr(GArray) threads = numbers_in(path);

	array_for_each(int, thread, threads)
		if (*thread != other_than && proc_status(*thread).rss_bytes >= 0)
			return *thread;
	return 0;
}

bool proc_is_ours(void)
{
	g_autofree char *self = g_file_read_link("/proc/self", NULL);

	return self && g_ascii_strtoll(self, NULL, 10) == getpid();
}

int open_inside(int root, const char *path, int flags)
{
	struct open_how how = { .flags = flags | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };

	return (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
}

int proc_open_root(int pid)
{
	g_autofree char *link = g_strdup_printf("/proc/%d/root", pid);

	return open(link, O_PATH | O_CLOEXEC);
}

/* Without O_NONBLOCK, its owner's lease could keep us waiting. */
int proc_reopen(int handle)
{
	g_autofree char *link = proc_fd_link(handle);

	return open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

char *proc_fd_link(int fd)
{
	return g_strdup_printf("/proc/self/fd/%d", fd);
}

char *proc_link_path(const char *link)
{
	static const char deleted[] = " (deleted)";
	char *path = g_file_read_link(link, NULL);

	if (path && g_str_has_suffix(path, deleted))
		path[strlen(path) - strlen(deleted)] = '\0';
	return path;
}

bool proc_is_secure_exec(int pid)
{
	size_t size;
	g_autofree Elf64_auxv_t *entries = (void *)read_file(pid, "auxv", &size);

	for (size_t i = 0; i < size / sizeof(*entries); i++)
		if (entries[i].a_type == AT_SECURE)
			return entries[i].a_un.a_val;
	return false;
}
