#include "trace/modules.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "model/stack.h"
#include "target/proc.h"

#define MAX_ROOTS 256
#define MAX_SOURCE_SIZE (16 << 20)
#define MAX_PRESERVED_SIZE (64 << 20)

struct modules {
	struct programs *programs;
	GMutex lock;
	GHashTable *by_identity, *by_id;
	GArray *roots;
};

struct root {
	int fd;
	uint64_t mount, inode;
};

static guint identity_hash(const void *key)
{
	const struct file_identity *identity = key;

	return identity->inode ^ identity->mtime_ns;
}

static gboolean identity_equal(const void *a, const void *b)
{
	return !memcmp(a, b, sizeof(struct file_identity));
}

static bool identify(int fd, struct file_identity *identity)
{
	struct stat file;

	if (fstat(fd, &file))
		return false;
	*identity = (struct file_identity){ file.st_size, file.st_mtim.tv_sec, file.st_mtim.tv_nsec, file.st_ino };
	errno = EINVAL;
	return S_ISREG(file.st_mode);
}

static bool is_file(int fd, const struct file_identity *expected)
{
	struct file_identity identity;

	return identify(fd, &identity) && identity_equal(&identity, expected);
}

/* The target chooses the paths, so nothing is really opened until it is known to be a regular file. */
static int open_for_reading(int handle, char **path)
{
	g_autofree char *link = proc_fd_link(handle);

	if (path && !*path)
		*path = proc_link_path(link);
	return open(link, O_RDONLY | O_CLOEXEC);
}

static void module_destroy(void *data)
{
	struct module *module = data;

	g_clear_pointer(&module->symbols, symbols_close);
	g_clear_pointer(&module->elf, elf_file_close);
	close_fd(&module->fd);
	close_fd(&module->naming_fd);
	g_free(module->python);
	g_free(module->path);
	g_free(module);
}

struct modules *modules_create(struct programs *programs)
{
	struct modules *modules = g_new0(struct modules, 1);

	modules->programs = programs;
	modules->by_identity = g_hash_table_new_full(identity_hash, identity_equal, NULL, module_destroy);
	modules->by_id = g_hash_table_new(NULL, NULL);
	modules->roots = array_new(sizeof(struct root), (GDestroyNotify)close_fd);
	modules_add_root(modules, getpid());
	return modules;
}

void modules_destroy(struct modules *modules)
{
	g_array_unref(modules->roots);
	g_hash_table_unref(modules->by_id);
	g_hash_table_unref(modules->by_identity);
	g_free(modules);
}

static struct module *module_for(struct modules *modules, const struct file_identity *identity)
{
	LOCK_SCOPE(&modules->lock);
	struct module *module = g_hash_table_lookup(modules->by_identity, identity);

	if (!module) {
		module = g_new0(struct module, 1);
		module->identity = *identity;
		module->fd = module->naming_fd = -1;
		g_hash_table_insert(modules->by_identity, &module->identity, module);
	}
	return module;
}

static void give_id(struct modules *modules, struct module *module, uint64_t id)
{
	LOCK_SCOPE(&modules->lock);

	g_hash_table_insert(modules->by_id, GSIZE_TO_POINTER(id), module);
}

static void look_for_python(struct module *module)
{
	static const char *const mains[] = { "Py_BytesMain", "Py_Main", NULL };

	module->python = cpython_find(module->elf);
	module->is_interpreter =
		module->python ? elf_file_exports_any(module->elf, mains) :
				 elf_file_is_executable(module->elf) && elf_file_imports_any(module->elf, mains);
}

static void classify_program(struct module *module)
{
	static const char *const leak_checkers[] = { "__asan_init", "__lsan_init", NULL };
	struct stat file;

	module->is_sanitized =
		elf_file_exports_any(module->elf, leak_checkers) || elf_file_imports_any(module->elf, leak_checkers);
	module->is_go = elf_file_has_section(module->elf, ".go.buildinfo");
	module->raises_rights = !fstat(module->fd, &file) && file.st_mode & (S_ISUID | S_ISGID);
}

struct module *modules_open(struct modules *modules, const char *path)
{
	auto_fd handle = open(path, O_PATH | O_CLOEXEC);
	struct file_identity identity;

	if (handle < 0 || !identify(handle, &identity))
		return NULL;

	struct module *module = module_for(modules, &identity);

	if (module->fd >= 0)
		return module;

	LOCK_SCOPE(&module->naming);

	module->fd = open_for_reading(handle, &module->path);
	if (module->fd < 0)
		return NULL;
	if (module->naming_fd < 0)
		module->naming_fd = open_for_reading(handle, NULL);
	module->elf = elf_file_open(module->fd);
	if (module->elf)
		look_for_python(module);
	if (module->elf && elf_file_is_executable(module->elf))
		classify_program(module);
	if (!modules->programs)
		return module;

	struct module_layout layout = module->elf ? elf_file_layout(module->elf) : (struct module_layout){ 0 };

	programs_set_module(modules->programs, &identity, &layout);
	module->id = layout.id;
	if (module->python && module->python->is_known && modules->programs->reads_python)
		programs_set_python(modules->programs, module->id, &module->python->build);
	give_id(modules, module, layout.id);
	return module;
}

void modules_add_root(struct modules *modules, int pid)
{
	LOCK_SCOPE(&modules->lock);
	g_autofree char *link = g_strdup_printf("/proc/%d/root", pid);
	auto_fd fd = open(link, O_PATH | O_CLOEXEC);
	struct statx found;

	if (statx(fd, "", AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &found))
		return;
	array_for_each(struct root, root, modules->roots)
		if (root->mount == found.stx_mnt_id && root->inode == found.stx_ino)
			return;
	if (modules->roots->len == MAX_ROOTS)
		g_array_remove_index(modules->roots, 1); /* the oldest but our own */
	g_array_append_val(modules->roots, ((struct root){ g_steal_fd(&fd), found.stx_mnt_id, found.stx_ino }));
}

static int open_under_roots(struct modules *modules, const char *path, const struct file_identity *identity)
{
	LOCK_SCOPE(&modules->lock);

	array_for_each(struct root, root, modules->roots) {
		auto_fd handle = open_inside(root->fd, path, O_PATH);

		if (is_file(handle, identity))
			return open_for_reading(handle, NULL);
	}
	return -1;
}

char *modules_read_source(struct modules *modules, const char *path)
{
	LOCK_SCOPE(&modules->lock);
	struct file_identity identity;
	char *text = NULL;

	/* The newest first: a container's file before the host's of the same name. */
	for (guint i = modules->roots->len; i-- > 0 && !text && g_path_is_absolute(path);) {
		auto_fd handle = open_inside(g_array_index(modules->roots, struct root, i).fd, path, O_PATH);
		g_autofree char *link = proc_fd_link(handle);

		if (identify(handle, &identity) && identity.size && identity.size <= MAX_SOURCE_SIZE)
			g_file_get_contents(link, &text, NULL, NULL);
	}
	return text;
}

struct module *modules_add_record(struct modules *modules, const struct file_record *file)
{
	struct module *module = module_for(modules, &file->identity);
	LOCK_SCOPE(&module->naming);

	if (module->naming_fd >= 0)
		return module;

	g_autoptr(GString) path = g_string_new(NULL);

	for (const char *name = file->names; name < file->names + file->names_size; name += strlen(name) + 1)
		g_string_prepend_c(g_string_prepend(path, name), '/');
	if (!module->path)
		module->path = g_strdup(path->str);
	module->naming_fd = open_under_roots(modules, path->str, &module->identity);
	return module;
}

void modules_add_event(struct modules *modules, const struct module_event *event)
{
	give_id(modules, modules_add_record(modules, &event->file), event->id);
}

struct module *modules_find(struct modules *modules, const struct file_identity *identity)
{
	struct module *module = module_for(modules, identity);
	g_autofree char *link = proc_fd_link(module->naming_fd);

	if (module->fd < 0 && module->naming_fd >= 0)
		modules_open(modules, link);
	return module;
}

bool module_is_intact(const struct module *module)
{
	return is_file(module->fd, &module->identity);
}

void module_preserve(struct module *module)
{
	LOCK_SCOPE(&module->naming);
	off_t size = (off_t)module->identity.size, copied = 0;

	if (module->is_copy || size > MAX_PRESERVED_SIZE)
		return;

	int copy = memfd_create("module", MFD_CLOEXEC);

	if (sendfile(copy, module->naming_fd, &copied, size) != size ||
	    !is_file(module->naming_fd, &module->identity)) {
		close_fd(&copy);
		return;
	}
	g_clear_pointer(&module->symbols, symbols_close);
	close_fd(&module->naming_fd);
	module->naming_fd = copy;
	module->is_copy = true;
}

static GArray *one_frame(struct frame frame)
{
	return g_array_append_val(frames_new(), frame);
}

/* A program that has it linked in also has code of its own. */
static bool is_cpython(const struct module *module, const char *function)
{
	return module->is_interpreter ||
	       (module->python && function && g_str_has_prefix(function + (*function == '_'), "Py"));
}

static GArray *name_address(struct module *module, uint64_t address)
{
	LOCK_SCOPE(&module->naming);
	bool intact = module->is_copy || is_file(module->naming_fd, &module->identity);

	if (intact && !module->symbols)
		module->symbols = symbols_open(module->naming_fd, module->path);

	GArray *frames = intact ? symbols_frames_at(module->symbols, address) : one_frame((struct frame){ 0 });

	array_for_each(struct frame, frame, frames) {
		frame->module = g_strdup(module->path);
		frame->offset = address;
		if (is_cpython(module, frame->function))
			frame->kind = FRAME_KIND_INTERPRETER;
	}
	return frames;
}

GArray *modules_frames_at(struct modules *modules, uint64_t frame)
{
	g_mutex_lock(&modules->lock);
	struct module *module = g_hash_table_lookup(modules->by_id, GSIZE_TO_POINTER(frame >> FRAME_ADDRESS_BITS));
	g_mutex_unlock(&modules->lock);

	if (module)
		return name_address(module, frame_address(frame));
	return one_frame(frame == FRAME_CUT ? (struct frame){ .cut = true } : (struct frame){ .offset = frame });
}
