#include "target/debug_files.h"

#include <limits.h>
#include <string.h>

#include "base/effort.h"
#include "target/proc.h"

#define DEBUG_FOLDER "/usr/lib/debug"
#define LONGEST_BUILD_ID 64
#define LARGEST_LINK (PATH_MAX + LONGEST_BUILD_ID)

struct search {
	GBytes *build_id; /* that the file must have; where that is empty, it must have the checksum */
	uint32_t crc;

	int fd;
	struct elf_file *elf;
	char *path;
	const struct viewpoint *viewpoint;
};

static GBytes *build_id_of(const struct elf_file *elf)
{
	return g_byte_array_free_to_bytes(elf_file_notes(elf, ELF_NOTE_GNU, NT_GNU_BUILD_ID));
}

/* Takes over the path. */
static void try(struct search *search, const struct viewpoint *viewpoint, char *path)
{
	g_autofree char *owned = path;
	auto_fd fd = search->elf ? -1 : viewpoint_open(viewpoint, path);
	g_autoptr(elf_file) elf = fd < 0 ? NULL : elf_file_open(fd);
	g_autoptr(GBytes) build_id = elf ? build_id_of(elf) : NULL;

	/* A link may have the name of the stripped file itself. */
	if (!elf || !(elf_file_has_section(elf, ".symtab") || elf_file_has_section(elf, ".debug_str")))
		return;
	if (g_bytes_get_size(search->build_id) ? !g_bytes_equal(build_id, search->build_id) :
						 !elf_file_has_checksum(elf, search->crc))
		return;
	search->fd = g_steal_fd(&fd);
	search->elf = g_steal_pointer(&elf);
	search->path = g_steal_pointer(&owned);
	search->viewpoint = viewpoint;
}

static void try_build_id(struct search *search, const struct viewpoint *viewpoint)
{
	size_t size;
	const uint8_t *id = g_bytes_get_data(search->build_id, &size);

	if (!size || size > LONGEST_BUILD_ID)
		return;

	GString *path = g_string_new(DEBUG_FOLDER "/.build-id/");

	for (size_t i = 0; i < size; i++)
		g_string_append_printf(path, "%s%02x", i == 1 ? "/" : "", id[i]);
	try(search, viewpoint, g_string_free(g_string_append(path, ".debug"), false));
}

/* Both kinds of link are a name, and then more. NULL if there is none. */
static char *read_link(const struct elf_file *elf, const char *section, GBytes **rest)
{
	g_autoptr(GBytes) link = elf_file_section(elf, section, LARGEST_LINK);
	size_t size = 0;
	const char *name = link ? g_bytes_get_data(link, &size) : "";
	size_t length = strnlen(name, size);

	if (length == size)
		return NULL;
	*rest = g_bytes_new(name + length + 1, size - length - 1);
	return g_strdup(name);
}

static void find_debug(struct search *search, const struct elf_file *elf, const struct viewpoint *owner,
		       const struct viewpoint *host, const char *path)
{
	g_autoptr(GBytes) rest = NULL;
	g_autofree char *folder = g_path_get_dirname(path), *own_name = g_path_get_basename(path);
	g_autofree char *name = read_link(elf, ".gnu_debuglink", &rest) ?: g_strconcat(own_name, ".debug", NULL);
	size_t size = 0;
	const uint8_t *bytes = rest ? g_bytes_get_data(rest, &size) : NULL;

	if (size >= sizeof(search->crc))
		memcpy(&search->crc, bytes + size - sizeof(search->crc), sizeof(search->crc));
	try_build_id(search, host);
	try_build_id(search, owner);
	try(search, owner, g_build_filename(folder, name, NULL));
	try(search, owner, g_build_filename(folder, ".debug", name, NULL));
	try(search, owner, g_build_filename(DEBUG_FOLDER, folder, name, NULL));
}

static void find_shared(struct search *search, const struct elf_file *elf, const struct viewpoint *viewpoint,
			const char *path)
{
	g_autofree char *name = read_link(elf, ".gnu_debugaltlink", &search->build_id);
	g_autofree char *folder = g_path_get_dirname(path);

	if (!name)
		return;
	try_build_id(search, viewpoint);
	try(search, viewpoint, g_build_filename(g_path_is_absolute(name) ? "/" : folder, name, NULL));
}

/* Returns what it found. */
static int end_search(struct search *search)
{
	g_clear_pointer(&search->build_id, g_bytes_unref);
	g_clear_pointer(&search->elf, elf_file_close);
	g_free(search->path);
	return search->fd;
}

void debug_files_find(const struct viewpoint *owner, const char *path, int files[SYMBOL_FILES])
{
	g_auto(viewpoint) host = { proc_open_root(getpid()) };
	struct search debug = { .fd = -1 }, shared = { .fd = -1 };

	effort_begin();

	g_autoptr(elf_file) elf = elf_file_open(files[SYMBOL_FILE_CODE]);

	if (elf && !elf_file_has_section(elf, ".debug_info")) {
		debug.build_id = build_id_of(elf);
		find_debug(&debug, elf, owner, &host, path);
	}
	if (elf)
		find_shared(&shared, debug.elf ?: elf, debug.viewpoint ?: owner, debug.path ?: path);
	effort_end();
	files[SYMBOL_FILE_DEBUG] = end_search(&debug);
	files[SYMBOL_FILE_SHARED] = end_search(&shared);
}
