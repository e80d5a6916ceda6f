#include "trace/modules.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "base/descriptors.h"
#include "base/effort.h"
#include "target/proc.h"

#define LARGEST_COPY (64 << 20)
#define ALL_COPIES (1 << 30)
#define NOBODY 65534

struct modules {
	struct programs *programs;
	struct roots *roots;
	uint64_t copied_bytes;

	GMutex lock;
	GHashTable *by_identity, *by_id;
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

static void module_destroy(void *data)
{
	struct module *module = data;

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
	modules->roots = roots_create();
	return modules;
}

void modules_destroy(struct modules *modules)
{
	roots_destroy(modules->roots);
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

static void read_file(struct module *module)
{
	effort_begin();
	module->elf = elf_file_open(module->fd);
	if (module->elf)
		look_for_python(module);
	if (module->elf && elf_file_is_executable(module->elf))
		classify_program(module);
	module->is_too_slow = !effort_end();
}

/* Its links to other files are followed with its owner's rights. What anyone may have written has nobody's. */
static void set_naming_file(struct module *module, int fd)
{
	struct stat file;

	module->naming_fd = fd;
	if (fstat(fd, &file) || file.st_mode & (file.st_uid ? S_IWOTH : S_IWOTH | (file.st_gid ? S_IWGRP : 0)))
		file.st_uid = file.st_gid = NOBODY;
	module->uid = file.st_uid;
	module->gid = file.st_gid;
}

struct module *modules_open(struct modules *modules, const char *path)
{
	auto_fd handle = open(path, O_PATH | O_CLOEXEC);
	struct file_identity identity;

	if (handle < 0 || !file_identify(handle, &identity))
		return NULL;

	struct module *module = module_for(modules, &identity);

	if (module->fd >= 0)
		return module;

	LOCK_SCOPE(&module->naming);

	g_autofree char *link = proc_fd_link(handle);

	module->path = module->path ?: proc_link_path(link) ?: g_strdup(path);
	module->fd = descriptor_keep(proc_reopen(handle));
	if (module->fd < 0)
		return NULL;
	if (module->naming_fd < 0)
		set_naming_file(module, descriptor_keep(fcntl(module->fd, F_DUPFD_CLOEXEC, 0)));
	read_file(module);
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

struct roots *modules_roots(const struct modules *modules)
{
	return modules->roots;
}

static int open_under_roots(struct modules *modules, const char *path, const struct file_identity *identity)
{
	auto_fd root = roots_holding(modules->roots, path, identity);
	auto_fd handle = open_inside(root, path, O_PATH);

	return file_is(handle, identity) ? descriptor_keep(proc_reopen(handle)) : -1;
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
	set_naming_file(module, open_under_roots(modules, path->str, &module->identity));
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
	return file_is(module->fd, &module->identity);
}

void modules_preserve(struct modules *modules, struct module *module)
{
	LOCK_SCOPE(&module->naming);
	off_t size = (off_t)module->identity.size, copied = 0;

	if (module->is_copy || size > LARGEST_COPY || modules->copied_bytes > ALL_COPIES)
		return;

	auto_fd copy = descriptor_keep(memfd_create("module", MFD_CLOEXEC));

	if (sendfile(copy, module->naming_fd, &copied, size) != size || !file_is(module->naming_fd, &module->identity))
		return;
	close_fd(&module->naming_fd);
	module->naming_fd = g_steal_fd(&copy);
	module->is_copy = true;
	modules->copied_bytes += size;
}

struct module *modules_by_id(struct modules *modules, uint64_t id)
{
	LOCK_SCOPE(&modules->lock);

	return g_hash_table_lookup(modules->by_id, GSIZE_TO_POINTER(id));
}
