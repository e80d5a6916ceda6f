#include "analysis/origins.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "analysis/python_files.h"
#include "base/sums.h"

enum trait {
	TRAIT_KNOWN = 1,
	TRAIT_OWN = 2,
	TRAIT_HAS_FILE = 4,
	TRAIT_PAST_ALLOCATOR = 8,
	TRAIT_OWN_GENERATED = 16,
	TRAIT_PYTHON = 32,
	TRAIT_TELLING = 64, /* a native function whose name says what is being allocated */
};

#define PYTHON_FILE_SHIFT 8 /* above the traits is an enum python_file */

struct origins {
	const struct process *process;
	char *const *own;
	bool of_pools;
	GHashTable *by_stack;
	GHashTable *traits; /* by frame */
	GHashTable *frames; /* the first that was seen at each place */
	GHashTable *calls;  /* and of each function */
};

/* clang-format off */
static const char *const allocator_wrappers[] = {
	"operator new*", "malloc", "calloc", "realloc", "reallocarray", "aligned_alloc", "posix_memalign",
	"strdup", "strndup", "__strdup",
	"xmalloc", "xcalloc", "xrealloc", "xstrdup", "g_malloc*", "g_realloc*", "g_strdup",
	"*std::allocator*>::allocate(*", "*new_allocator<*>::allocate(*",
	"PyMem_*", "_PyMem_*", "PyObject_[MCR]*alloc", "_PyObject_[MCR]*alloc",
	"__rust_*alloc*", "__rdl_*alloc*", "alloc::alloc::*",
	"tsl::port::*Malloc*", "tensorflow::port::*Malloc*",
	NULL,
};

/* The same for a pool's blocks. */
static const char *const pool_wrappers[] = {
	"*::AllocateRaw(*", "*tensorflow::TypedAllocator::*", "tensorflow::Tensor::Tensor(*", "tensorflow::*Buffer<*>::Buffer(*",
	"tensorflow::OpKernelContext::*alloc*", "tensorflow::OpKernelConstruction::allocate_*", "cudaMalloc*", "cudaHostAlloc",
	NULL,
};

/* Between a library's function and the allocator, or between Python and that function. */
static const char *const plumbing[] = {
	"std::*", "void std::*", "__gnu_cxx::*", "absl::*", "void absl::*", "pybind11::*", "*google::protobuf::*",
	"ffi_*", "_call_function_pointer", "_ctypes_callproc", "PyCFuncPtr_call",
	"default_[mcr]*alloc", "PyDataMem_*", "_npy_alloc_cache", "*::AllocateRaw(*", "tsl::gtl::*", "llvm::allocate_buffer(*",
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
	if (process->is_interpreter || frame->kind != FRAME_KIND_NATIVE ||
	    g_strcmp0(frame->module, process->executable) != 0)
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
		bool wraps = matches(allocator_wrappers, frame->function) ||
			     (origins->of_pools && matches(pool_wrappers, frame->function));

		traits = TRAIT_KNOWN | (is_own(origins, frame) ? TRAIT_OWN : 0) | (frame->file ? TRAIT_HAS_FILE : 0) |
			 (wraps ? 0 : TRAIT_PAST_ALLOCATOR);
		if (frame->kind == FRAME_KIND_PYTHON)
			traits |= TRAIT_PYTHON | TRAIT_PAST_ALLOCATOR |
				  (traits & TRAIT_OWN ? PYTHON_OWN : python_file_of(frame)) << PYTHON_FILE_SHIFT;
		else if (frame->kind == FRAME_KIND_NATIVE && traits & TRAIT_PAST_ALLOCATOR && frame->function &&
			 !matches(plumbing, frame->function) && !matches(system_headers, frame->file))
			traits |= TRAIT_TELLING;
		if (!origins->own && frame->kind == FRAME_KIND_NATIVE && frame->function && !frame->module &&
		    !matches(runtime_code, frame->function))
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

static const struct frame *first_call(struct origins *origins, const struct frame *frame)
{
	if (frame->function && !g_hash_table_contains(origins->calls, frame->function))
		g_hash_table_insert(origins->calls, frame->function, (void *)frame);
	return frame->function ? g_hash_table_lookup(origins->calls, frame->function) : first_at_place(origins, frame);
}

/* What the Python frames of a stack say. */
struct python_verdict {
	guint own;
	bool is_runners;
};

/* Goes from the outermost frame inwards, since whose a frame is can depend on its callers. */
static struct python_verdict judge_python(struct origins *origins, const GPtrArray *frames)
{
	struct python_verdict verdict = { frames->len };
	enum python_file caller = PYTHON_NONE; /* the nearest that is not the standard library */
	const char *program = NULL;
	bool under_runner = false, under_standard = false;

	for (guint i = frames->len; i-- > 0;) {
		const struct frame *frame = g_ptr_array_index(frames, i);
		enum python_file file = traits_of(origins, frame) >> PYTHON_FILE_SHIFT;

		if (file == PYTHON_NONE)
			continue;
		under_standard = file == PYTHON_STANDARD ||
				 (under_standard && file == PYTHON_TEXT && !strcmp(frame->function, "<module>"));
		if (under_standard)
			continue;
		if (file == PYTHON_TEXT)
			file = caller ?: PYTHON_OWN;
		/* What starts pytest, or a package's command, is only a launcher. */
		if ((file == PYTHON_RUNNER && !under_runner) || (file == PYTHON_PACKAGE && program && frame->file &&
								 python_is_installed_with(program, frame->file)))
			verdict.own = frames->len;
		program = file == PYTHON_PROGRAM && !caller ? frame->file : NULL;
		under_runner |= file == PYTHON_RUNNER;
		caller = file == PYTHON_PROGRAM ? PYTHON_OWN : file;
		if (caller == PYTHON_OWN)
			verdict.own = i;
	}
	verdict.is_runners = caller == PYTHON_RUNNER && verdict.own == frames->len;
	return verdict;
}

/* The number of frames if there is none. */
static guint own_native_frame(struct origins *origins, const GPtrArray *frames)
{
	/* Where code is generated, the executable is only the runtime. */
	guint last = frames->len - 1, own = innermost(origins, frames, TRAIT_OWN_GENERATED);

	/* In a static program, libc is the part without line numbers. */
	if (own > last && origins->process->is_static)
		own = innermost(origins, frames, TRAIT_OWN | TRAIT_HAS_FILE);
	if (own > last)
		own = innermost(origins, frames, TRAIT_OWN);
	/* _start is on every stack of the main thread, and in a stripped program has no name to tell it by. */
	return own == last && !((struct frame *)frames->pdata[own])->function ? frames->len : own;
}

static struct origin find_origin(struct origins *origins, const struct stack *stack)
{
	g_autoptr(GPtrArray) frames = stack_frames(stack);
	struct python_verdict python = judge_python(origins, frames);
	guint past = MIN(innermost(origins, frames, TRAIT_PAST_ALLOCATOR), frames->len - 1);
	guint own = python.own < frames->len && !origins->own ? python.own : own_native_frame(origins, frames);
	guint position = own < frames->len ? own : past;
	guint allocating = MIN(innermost(origins, frames, TRAIT_TELLING), innermost(origins, frames, TRAIT_PYTHON));
	struct origin origin = { first_at_place(origins, frames->pdata[position]), position, NULL, python.is_runners };

	if (origin.frame->kind != FRAME_KIND_PYTHON && position > past)
		origin.call = first_call(origins, frames->pdata[position - 1]);
	else if (origin.frame->kind == FRAME_KIND_PYTHON && allocating < position)
		origin.call = first_call(origins, frames->pdata[allocating]);
	return origin;
}

struct origins *origins_create(const struct process *process, char *const *own, bool of_pools)
{
	struct origins *origins = g_new0(struct origins, 1);

	origins->process = process;
	origins->own = own;
	origins->of_pools = of_pools;
	origins->by_stack = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	origins->calls = g_hash_table_new(g_str_hash, g_str_equal);
	origins->traits = g_hash_table_new(NULL, NULL);
	origins->frames = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	return origins;
}

void origins_destroy(struct origins *origins)
{
	g_hash_table_unref(origins->by_stack);
	g_hash_table_unref(origins->calls);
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

bool origins_may_own(struct origins *origins, const struct frame *frame)
{
	unsigned traits = traits_of(origins, frame);

	return traits & TRAIT_OWN || traits >> PYTHON_FILE_SHIFT == PYTHON_OWN;
}

const struct stack *origins_typical(struct origins *origins, const GArray *stacks)
{
	g_autoptr(GHashTable) sums = g_hash_table_new(NULL, NULL); /* by call */
	const struct weighed_stack *best = &g_array_index(stacks, struct weighed_stack, 0);
	int64_t best_sum = G_MININT64;

	array_for_each(struct weighed_stack, each, stacks)
		sum_add(sums, origin_of(origins, each->stack)->call, each->bytes);
	array_for_each(struct weighed_stack, each, stacks) {
		int64_t sum = sum_of(sums, origin_of(origins, each->stack)->call);

		if ((compare(sum, best_sum) ?: compare(each->bytes, best->bytes)) > 0) {
			best = each;
			best_sum = sum;
		}
	}
	return best->stack;
}
