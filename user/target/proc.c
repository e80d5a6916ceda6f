#include "target/proc.h"

#include <elf.h>
#include <string.h>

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
		.seccomp = field(status, "\nSeccomp:"),
	};
}

GStrv proc_command(int pid)
{
	size_t size;
	g_autofree char *words = read_file(pid, "cmdline", &size);
	g_autoptr(GStrvBuilder) command = g_strv_builder_new();

	for (const char *word = words; word < words + size; word += strlen(word) + 1)
		g_strv_builder_add(command, word);
	return g_strv_builder_end(command);
}

GArray *proc_code_mappings(int pid)
{
	size_t size;
	g_autofree char *maps = read_file(pid, "maps", &size);
	GArray *mappings = g_array_new(false, false, sizeof(struct proc_mapping));
	char *rest;

	/* START-END rwxp OFFSET DEVICE INODE PATH */
	for (char *line = strtok_r(maps, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
		struct proc_mapping mapping;

		mapping.start = g_ascii_strtoull(line, &line, 16);
		mapping.end = g_ascii_strtoull(line + 1, &line, 16);
		if (line[3] != 'x' || !strchr(line, '/'))
			continue;
		mapping.file_offset = g_ascii_strtoull(line + strlen(" rwxp"), NULL, 16);
		g_snprintf(mapping.link, sizeof(mapping.link), "/proc/%d/map_files/%lx-%lx", pid, mapping.start,
			   mapping.end);
		g_array_append_val(mappings, mapping);
	}
	return mappings;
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
