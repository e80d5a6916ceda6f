#include "target/code_mappings.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>

/* PROCMAP_QUERY, of Linux 6.11, which older headers lack. */
struct map_query {
	uint64_t size, wanted, address;
	uint64_t start, end, flags, page_size, file_offset, inode;
	uint64_t unused[4];
};

#define MAP_QUERY _IOWR('f', 17, struct map_query)

enum { WANT_EXECUTABLE = 0x4, WANT_NEXT = 0x10, WANT_FILE = 0x20 };

/* False if the kernel cannot be asked. Printing all the mappings at each dlopen costs a large program far more. */
static bool query_mappings(const char *path, GArray *mappings)
{
	auto_fd maps = open(path, O_RDONLY | O_CLOEXEC);
	struct map_query query = { 0 };

	for (;;) {
		query = (struct map_query){ sizeof(query), WANT_EXECUTABLE | WANT_FILE | WANT_NEXT, query.end };
		if (ioctl(maps, MAP_QUERY, &query))
			return errno == ENOENT;
		g_array_append_val(mappings,
				   ((struct proc_mapping){ query.start, query.end, query.file_offset, query.inode }));
	}
}

static void parse_mappings(const char *path, GArray *mappings)
{
	g_autofree char *maps = NULL;
	char *rest;

	g_array_set_size(mappings, 0);
	if (!g_file_get_contents(path, &maps, NULL, NULL))
		return;
	/* START-END rwxp OFFSET DEVICE INODE PATH */
	for (char *line = strtok_r(maps, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
		struct proc_mapping mapping;

		mapping.start = g_ascii_strtoull(line, &line, 16);
		mapping.end = g_ascii_strtoull(line + 1, &line, 16);
		if (line[3] != 'x' || !strchr(line, '/'))
			continue;
		mapping.file_offset = g_ascii_strtoull(line + strlen(" rwxp"), &line, 16);
		mapping.inode = g_ascii_strtoull(strchr(line + 1, ' '), NULL, 10);
		g_array_append_val(mappings, mapping);
	}
}

GArray *proc_code_mappings(int pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/maps", pid);
	GArray *mappings = array_new(sizeof(struct proc_mapping), NULL);

	if (!query_mappings(path, mappings))
		parse_mappings(path, mappings);
	array_for_each(struct proc_mapping, mapping, mappings)
		g_snprintf(mapping->link, sizeof(mapping->link), "/proc/%d/map_files/%lx-%lx", pid, mapping->start,
			   mapping->end);
	return mappings;
}
