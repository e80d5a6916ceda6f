#include "trace/hooks.h"

#include <glib.h>
#include <string.h>

/* clang-format off */
#define NEW(name)      { name, ACTION_ALLOCATE, { .size = 1, .traits = CALL_THROWS }, .place = PLACE_WITH_ALLOCATOR }
#define DELETE(name)   { name, ACTION_FREE, { .pointer = 1 }, .place = PLACE_WITH_ALLOCATOR }
#define OWN(name, ...) { name, ACTION_ALLOCATE, { __VA_ARGS__ }, .place = PLACE_ANY }
#define OWN_NEW(name)  OWN(name, .size = 1, .traits = CALL_THROWS)
#define OWN_FREE(name) { name, ACTION_FREE, { .pointer = 1 }, .place = PLACE_ANY }
#define INTERNAL(name) { name, ACTION_INTERNAL, .place = PLACE_ANY }

/* Each has a twin that takes a heap first. */
#define MI_SIZED(name)     OWN("mi_" name, .size = 1), OWN("mi_heap_" name, .size = 2)
#define MI_COUNTED(name)   OWN("mi_" name, .count = 1, .size = 2), OWN("mi_heap_" name, .count = 2, .size = 3)
#define MI_RESIZED(name)   OWN("mi_" name, .pointer = 1, .size = 2), OWN("mi_heap_" name, .pointer = 2, .size = 3)
#define MI_RECOUNTED(name) OWN("mi_" name, .pointer = 1, .count = 2, .size = 3), \
			   OWN("mi_heap_" name, .pointer = 2, .count = 3, .size = 4)

const struct hook hooks[] = {
	{ "malloc",         ACTION_ALLOCATE, { .size = 1 } },
	{ "calloc",         ACTION_ALLOCATE, { .count = 1, .size = 2 } },
	{ "realloc",        ACTION_ALLOCATE, { .pointer = 1, .size = 2 } },
	{ "reallocarray",   ACTION_ALLOCATE, { .pointer = 1, .count = 2, .size = 3 } },
	{ "posix_memalign", ACTION_ALLOCATE, { .out = 1, .size = 3 } },
	{ "aligned_alloc",  ACTION_ALLOCATE, { .size = 2 } },
	{ "memalign",       ACTION_ALLOCATE, { .size = 2 } },
	{ "valloc",         ACTION_ALLOCATE, { .size = 1 } },
	{ "pvalloc",        ACTION_ALLOCATE, { .size = 1 } },
	{ "free",           ACTION_FREE,     { .pointer = 1 } },
	{ "cfree",          ACTION_FREE,     { .pointer = 1 } },
	{ "free_sized",     ACTION_FREE,     { .pointer = 1 } },
	{ "free_aligned_sized", ACTION_FREE, { .pointer = 1 } },

	/* Plain and array, each with and without nothrow, an alignment and a size. */
	NEW("_Znwm"),    NEW("_ZnwmRKSt9nothrow_t"),    NEW("_ZnwmSt11align_val_t"),
	NEW("_Znam"),    NEW("_ZnamRKSt9nothrow_t"),    NEW("_ZnamSt11align_val_t"),
	NEW("_ZnwmSt11align_val_tRKSt9nothrow_t"),      NEW("_ZnamSt11align_val_tRKSt9nothrow_t"),
	DELETE("_ZdlPv"), DELETE("_ZdlPvm"), DELETE("_ZdlPvRKSt9nothrow_t"), DELETE("_ZdlPvSt11align_val_t"),
	DELETE("_ZdaPv"), DELETE("_ZdaPvm"), DELETE("_ZdaPvRKSt9nothrow_t"), DELETE("_ZdaPvSt11align_val_t"),
	DELETE("_ZdlPvmSt11align_val_t"), DELETE("_ZdlPvSt11align_val_tRKSt9nothrow_t"),
	DELETE("_ZdaPvmSt11align_val_t"), DELETE("_ZdaPvSt11align_val_tRKSt9nothrow_t"),

	/* jemalloc */
	OWN("mallocx", .size = 1),
	OWN("rallocx", .pointer = 1, .size = 2),
	OWN("xallocx", .pointer = 1, .size = 2, .traits = CALL_IN_PLACE),
	OWN_FREE("dallocx"), OWN_FREE("sdallocx"),
	INTERNAL("je_pages_boot"), INTERNAL("je_pages_map"), INTERNAL("je_pages_commit"),
	INTERNAL("je_pages_purge_forced"),

	/* tcmalloc */
	OWN("tc_malloc", .size = 1), OWN("tc_valloc", .size = 1), OWN("tc_pvalloc", .size = 1),
	OWN("tc_malloc_skip_new_handler", .size = 1),
	OWN("tc_calloc", .count = 1, .size = 2),
	OWN("tc_realloc", .pointer = 1, .size = 2),
	OWN("tc_memalign", .size = 2),
	OWN("tc_posix_memalign", .out = 1, .size = 3),
	OWN_NEW("tc_new"),      OWN_NEW("tc_new_nothrow"),      OWN_NEW("tc_new_aligned"),
	OWN_NEW("tc_newarray"), OWN_NEW("tc_newarray_nothrow"), OWN_NEW("tc_newarray_aligned"),
	OWN_NEW("tc_new_aligned_nothrow"), OWN_NEW("tc_newarray_aligned_nothrow"),
	OWN_FREE("tc_free"), OWN_FREE("tc_free_sized"), OWN_FREE("tc_cfree"),
	OWN_FREE("tc_delete"),                 OWN_FREE("tc_deletearray"),
	OWN_FREE("tc_delete_sized"),           OWN_FREE("tc_deletearray_sized"),
	OWN_FREE("tc_delete_nothrow"),         OWN_FREE("tc_deletearray_nothrow"),
	OWN_FREE("tc_delete_aligned"),         OWN_FREE("tc_deletearray_aligned"),
	OWN_FREE("tc_delete_sized_aligned"),   OWN_FREE("tc_deletearray_sized_aligned"),
	OWN_FREE("tc_delete_aligned_nothrow"), OWN_FREE("tc_deletearray_aligned_nothrow"),
	INTERNAL("_Z20TCMalloc_SystemAllocmPmm"),

	/* mimalloc. Any of its functions may have another inlined, so each has a row. */
	MI_SIZED("malloc"), MI_SIZED("malloc_small"), MI_SIZED("malloc_aligned"), MI_SIZED("malloc_aligned_at"),
	MI_SIZED("zalloc"), MI_SIZED("zalloc_small"), MI_SIZED("zalloc_aligned"), MI_SIZED("zalloc_aligned_at"),
	MI_COUNTED("calloc"), MI_COUNTED("mallocn"), MI_COUNTED("calloc_aligned"), MI_COUNTED("calloc_aligned_at"),
	MI_RESIZED("realloc"),  MI_RESIZED("realloc_aligned"),  MI_RESIZED("realloc_aligned_at"), MI_RESIZED("reallocf"),
	MI_RESIZED("rezalloc"), MI_RESIZED("rezalloc_aligned"), MI_RESIZED("rezalloc_aligned_at"),
	MI_RECOUNTED("reallocn"), MI_RECOUNTED("recalloc"), MI_RECOUNTED("recalloc_aligned"),
	MI_RECOUNTED("recalloc_aligned_at"),
	OWN("mi_strdup", .text = 1),             OWN("mi_heap_strdup", .text = 2),
	OWN("mi_strndup", .text = 1, .size = 2), OWN("mi_heap_strndup", .text = 2, .size = 3),
	OWN("mi_valloc", .size = 1),             OWN("mi_pvalloc", .size = 1),
	OWN("mi_memalign", .size = 2),           OWN("mi_aligned_alloc", .size = 2),
	OWN("mi_posix_memalign", .out = 1, .size = 3),
	OWN("mi_expand", .pointer = 1, .size = 2), OWN("mi__expand", .pointer = 1, .size = 2),
	OWN("mi_reallocarray", .pointer = 1, .count = 2, .size = 3),
	OWN("mi_aligned_recalloc", .pointer = 1, .count = 2, .size = 3),
	OWN("mi_aligned_offset_recalloc", .pointer = 1, .count = 2, .size = 3),
	OWN_NEW("mi_new"), OWN_NEW("mi_new_nothrow"), OWN_NEW("mi_new_aligned"), OWN_NEW("mi_new_aligned_nothrow"),
	OWN("mi_new_n", .count = 1, .size = 2, .traits = CALL_THROWS),
	OWN("mi_heap_alloc_new", .size = 2, .traits = CALL_THROWS),
	OWN("mi_heap_alloc_new_n", .count = 2, .size = 3, .traits = CALL_THROWS),
	OWN("mi_new_realloc", .pointer = 1, .size = 2, .traits = CALL_THROWS),
	OWN("mi_new_reallocn", .pointer = 1, .count = 2, .size = 3, .traits = CALL_THROWS),
	OWN_FREE("mi_free"), OWN_FREE("mi_free_size"), OWN_FREE("mi_free_aligned"), OWN_FREE("mi_free_size_aligned"),
	OWN_FREE("mi_cfree"),
	{ "mi_heap_destroy", ACTION_FREE_ALL, .place = PLACE_ANY },
	INTERNAL("mi_process_init"), INTERNAL("mi_thread_init"), INTERNAL("mi_reserve_os_memory_ex"),

	{ "heapdelta_filter_sampled", ACTION_SAMPLED,       .place = PLACE_FILTER },
	{ "heapdelta_filter_moving",  ACTION_SAMPLE_MOVING, .place = PLACE_FILTER },
	{ "heapdelta_filter_freed",   ACTION_SAMPLE_FREED,  { .pointer = 1 }, .place = PLACE_FILTER },

	{ "mmap",            ACTION_MMAP },
	{ "mmap64",          ACTION_MMAP },
	{ "munmap",          ACTION_MUNMAP },
	{ "mremap",          ACTION_MREMAP },
	{ "setenv",          ACTION_SETENV },
	{ "unsetenv",        ACTION_UNSETENV },
	{ "exit",            ACTION_END },
	{ "Py_Exit",         ACTION_END },
	{ "Py_FinalizeEx",   ACTION_END },
	{ "_dl_debug_state", ACTION_LOADER },

	{ "pthread_create",   ACTION_START_THREAD },
	/* Older kernels report a thread's exit only after pthread_join may have returned. glibc calls this before. */
	{ "__call_tls_dtors", ACTION_END_THREAD },
	{ NULL },
};
/* clang-format on */

bool hook_cannot_throw(const char *name)
{
	/* The loader picks these by processor, so they have no fixed code whose exits could be probed. */
	static const char *const leaves[] = { "strlen", "strcmp", NULL };

	for (const struct hook *function = hooks; function->name; function++)
		if (!strcmp(function->name, name))
			return function->action == ACTION_FREE ||
			       (function->action == ACTION_ALLOCATE && !(function->signature.traits & CALL_THROWS));
	return g_strv_contains(leaves, name);
}

bool hook_only_copies(const char *name)
{
	static const char *const copiers[] = { "memcpy", "memmove", "memset", "strcpy", NULL };

	return g_strv_contains(copiers, name);
}

bool hook_is_allocator_library(const char *path)
{
	g_autofree char *name = g_path_get_basename(path);

	return g_str_has_prefix(name, "libjemalloc") || g_str_has_prefix(name, "libtcmalloc") ||
	       g_str_has_prefix(name, "libmimalloc");
}
