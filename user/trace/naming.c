#include "trace/naming.h"

#include "model/process.h"
#include "model/stack.h"
#include "target/debug_files.h"

struct naming {
	struct modules *modules;
	struct namer *namer;
	GHashTable *failed;	/* a set of modules */
	const char *unreported; /* the path of the latest */
};

struct naming *naming_create(struct modules *modules)
{
	struct naming naming = { modules, namer_create(), g_hash_table_new(NULL, NULL) };

	return g_memdup2(&naming, sizeof(naming));
}

void naming_destroy(struct naming *naming)
{
	namer_destroy(naming->namer);
	g_hash_table_unref(naming->failed);
	g_free(naming);
}

/* With the module's lock. */
static void load(struct naming *naming, const struct module *module, const void *key)
{
	g_auto(viewpoint) owner = { roots_holding(modules_roots(naming->modules), module->path, &module->identity),
				    module->uid, module->gid };
	int files[SYMBOL_FILES] = { module->naming_fd };

	debug_files_find(&owner, module->path, files);
	namer_load(naming->namer, key, files);
	close_fd(&files[SYMBOL_FILE_DEBUG]);
	close_fd(&files[SYMBOL_FILE_SHARED]);
}

/* The namer's key for the file or its copy; NULL if neither can be read. */
static const void *key_for(struct naming *naming, struct module *module)
{
	LOCK_SCOPE(&module->naming);
	const void *key = module->is_copy ? (void *)&module->is_copy : module;

	if (g_hash_table_contains(naming->failed, module) ||
	    !(module->is_copy || file_is(module->naming_fd, &module->identity)))
		return NULL;
	if (!namer_has(naming->namer, key))
		load(naming, module, key);
	return key;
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

static GArray *name_address(struct naming *naming, struct module *module, uint64_t address)
{
	const void *key = key_for(naming, module);
	GArray *frames = key ? namer_frames_at(naming->namer, key, address) : NULL;

	if (key && !frames) {
		g_hash_table_add(naming->failed, module);
		naming->unreported = module->path;
	}
	frames = frames ?: one_frame((struct frame){ 0 });
	array_for_each(struct frame, frame, frames) {
		frame->module = g_strdup(module->path);
		frame->offset = address;
		if (is_cpython(module, frame->function))
			frame->kind = FRAME_KIND_INTERPRETER;
	}
	return frames;
}

GArray *naming_frames_at(struct naming *naming, uint64_t frame)
{
	struct module *module = modules_by_id(naming->modules, frame >> FRAME_ADDRESS_BITS);

	if (module)
		return name_address(naming, module, frame_address(frame));
	return one_frame(frame == FRAME_CUT ? (struct frame){ .cut = true } : (struct frame){ .offset = frame });
}

void naming_warn(struct naming *naming, GArray *warnings)
{
	if (!naming->unreported)
		return;

	guint count = g_hash_table_size(naming->failed);
	g_autofree char *message = g_strdup_printf(
		"the symbols of %u file(s) could not be read, the last being %s, so frames there have offsets for names: "
		"the file is damaged, or the process that reads it was ended",
		count, g_steal_pointer(&naming->unreported));

	warnings_add(warnings, "names-lost", false, count, message);
}

/* Each file is asked about once, so each takes the place of the last. */
static const void *load_for_now(struct naming *naming, struct module *module)
{
	LOCK_SCOPE(&module->naming);

	load(naming, module, naming);
	return naming;
}

GArray *naming_find(struct naming *naming, struct module *module, const GPtrArray *functions)
{
	return namer_find(naming->namer, load_for_now(naming, module), functions);
}

bool naming_sees_lines(struct naming *naming, struct module *module)
{
	return namer_sees_lines(naming->namer, load_for_now(naming, module));
}
