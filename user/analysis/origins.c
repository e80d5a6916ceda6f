#include "analysis/origins.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

enum trait { TRAIT_KNOWN = 1, TRAIT_OWN = 2, TRAIT_HAS_FILE = 4, TRAIT_PAST_ALLOCATOR = 8, TRAIT_OWN_GENERATED = 16 };

struct origins {
	const struct process *process;
	char *const *own;
	GHashTable *by_stack;
	GHashTable *traits; /* by frame */
	GHashTable *frames; /* the first that was seen at each place */
};

/* clang-format off */
static const char *const allocator_wrappers[] = {
	"operator new*", "malloc", "calloc", "realloc", "reallocarray", "strdup", "strndup", "__strdup",
	"xmalloc", "xcalloc", "xrealloc", "xstrdup", "g_malloc*", "g_realloc*", "g_strdup",
	"*std::allocator*>::allocate(*", "*new_allocator<*>::allocate(*",
	"PyMem_*", "_PyMem_*", "PyObject_[MCR]*alloc", "_PyObject_[MCR]*alloc",
	"__rust_*alloc*", "__rdl_*alloc*", "alloc::alloc::*",
	"tsl::port::*Malloc*", "tensorflow::port::*Malloc*",
	NULL,
};

static const char *const system_headers[] = {
	"/usr/include/*", "/usr/lib/gcc/*", "*/include/c++/*", "*/sysroot/usr/include/*", "*/lib/clang/*", "/rustc/*",
	NULL,
};

/* Where there is no file to go by. */
static const char *const system_functions[] = {
	"_start", "std::*", "void std::*", "__gnu_cxx::*", "operator new*", NULL,
};

static const char *const static_libc_functions[] = { "_*", "str*dup", "start_thread", "clone*", NULL };

/* Generated code that is the runtime's, as the perf maps of Node, Java and .NET name it. */
static const char *const runtime_code[] = {
	"Builtin:*", "BytecodeHandler:*", "* node:*",
	"Interpreter", "Stub*", "* java.*(*", "* jdk.*(*", "* sun.*(*",
	"stub*", "Generate*", "*\\[System.*", "*\\[Microsoft.*", "*IL_STUB*",
	NULL,
};
/* clang-format on */

static bool matches(const char *const *globs, const char *text)
{
	for (; text && *globs; globs++)
		if (!fnmatch(*globs, text, 0))
			return true;
	return false;
}

static bool path_matches(const char *const *globs, const char *path)
{
	/* A glob may leave out the leading directories. */
	for (const char *slash = path; slash && (slash = strchr(slash, '/')); slash++)
		if (matches(globs, slash + 1))
			return true;
	return matches(globs, path);
}

static bool is_own(const struct origins *origins, const struct frame *frame)
{
	const char *const *globs = (const char *const *)origins->own;
	const struct process *process = origins->process;

	if (globs)
		return path_matches(globs, frame->file) ||
		       (path_matches(globs, frame->module) && !matches(system_headers, frame->file));
	if (process->is_interpreter || g_strcmp0(frame->module, process->executable) != 0)
		return false;
	if (frame->file)
		return !matches(system_headers, frame->file);
	return !matches(system_functions, frame->function) &&
	       !(process->is_static && matches(static_libc_functions, frame->function));
}

/* Matching globs is slow, and a frame is on thousands of stacks. */
static unsigned traits_of(struct origins *origins, const struct frame *frame)
{
	unsigned traits = GPOINTER_TO_UINT(g_hash_table_lookup(origins->traits, frame));

	if (!traits) {
		traits = TRAIT_KNOWN | (is_own(origins, frame) ? TRAIT_OWN : 0) | (frame->file ? TRAIT_HAS_FILE : 0) |
			 (matches(allocator_wrappers, frame->function) ? 0 : TRAIT_PAST_ALLOCATOR);
		if (!origins->own && frame->function && !frame->module && !matches(runtime_code, frame->function))
			traits |= TRAIT_OWN_GENERATED;
		g_hash_table_insert(origins->traits, (void *)frame, GUINT_TO_POINTER(traits));
	}
	return traits;
}

/* The position of the first frame with all these traits, or the number of frames. */
static guint innermost(struct origins *origins, const GPtrArray *frames, unsigned traits)
{
	guint i = 0;

	while (i < frames->len && (traits_of(origins, g_ptr_array_index(frames, i)) & traits) != traits)
		i++;
	return i;
}

static const struct frame *first_at_place(struct origins *origins, const struct frame *frame)
{
	char *place = frame->function || frame->file ?
			      g_strdup_printf("%s\n%s\n%d", frame->function ?: "", frame->file ?: "", frame->line) :
			      g_strdup_printf("%s\n%" PRIx64, frame->module ?: "", frame->offset);
	const struct frame *first = g_hash_table_lookup(origins->frames, place) ?: frame;

	g_hash_table_insert(origins->frames, place, (void *)first);
	return first;
}

static struct origin find_origin(struct origins *origins, const struct stack *stack)
{
	g_autoptr(GPtrArray) frames = stack_frames(stack);
	guint last = frames->len - 1, past = MIN(innermost(origins, frames, TRAIT_PAST_ALLOCATOR), last);
	/* Where code is generated, the executable is only the runtime. */
	guint own = innermost(origins, frames, TRAIT_OWN_GENERATED);

	/* In a static program, libc is the part without line numbers. */
	if (own > last && origins->process->is_static)
		own = innermost(origins, frames, TRAIT_OWN | TRAIT_HAS_FILE);
	if (own > last)
		own = innermost(origins, frames, TRAIT_OWN);
	/* _start is on every stack of the main thread, and in a stripped program has no name to tell it by. */
	if (own > last || (own == last && !((struct frame *)frames->pdata[own])->function))
		return (struct origin){ first_at_place(origins, frames->pdata[past]), past };
	return (struct origin){ first_at_place(origins, frames->pdata[own]), own,
				own > past ? frames->pdata[own - 1] : NULL };
}

struct origins *origins_create(const struct process *process, char *const *own)
{
	struct origins *origins = g_new0(struct origins, 1);

	origins->process = process;
	origins->own = own;
	origins->by_stack = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	origins->traits = g_hash_table_new(NULL, NULL);
	origins->frames = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	return origins;
}

void origins_destroy(struct origins *origins)
{
	g_hash_table_unref(origins->by_stack);
	g_hash_table_unref(origins->traits);
	g_hash_table_unref(origins->frames);
	g_free(origins);
}

const struct origin *origin_of(struct origins *origins, const struct stack *stack)
{
	struct origin *origin = g_hash_table_lookup(origins->by_stack, stack);

	if (!origin) {
		origin = g_new(struct origin, 1);
		*origin = find_origin(origins, stack);
		g_hash_table_insert(origins->by_stack, (void *)stack, origin);
	}
	return origin;
}
