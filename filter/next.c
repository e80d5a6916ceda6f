/* The names are weak and have no version, so that one file loads under any glibc, with or without libdl, and musl. */
#include <dlfcn.h>
#include <string.h>

#include "filter.h"

#pragma weak dlsym
#pragma weak dlerror
#pragma weak dladdr
#pragma weak dlopen

/* A failed look-up allocates its message, and would leave it for the program to find. */
static void *look_up(void *scope, const char *name)
{
	bool was_inside = sampler.inside;

	sampler.inside = true;

	void *function = dlsym ? dlsym(scope, name) : NULL;

	if (!function && dlerror)
		dlerror();
	sampler.inside = was_inside;
	return function;
}

void *next_function(const char *name)
{
	return look_up(RTLD_NEXT, name);
}

bool next_is_allocators(void *function)
{
	Dl_info of_function, of_malloc;

	return function && dladdr(function, &of_function) && dladdr(next_function("malloc"), &of_malloc) &&
	       of_function.dli_fbase == of_malloc.dli_fbase;
}

bool next_is_plain_runtimes(const char *name)
{
	Dl_info of_next, of_first, of_filter;

	return dladdr(next_function(name), &of_next) && strstr(of_next.dli_fname, "libstdc++.so") &&
	       dladdr(look_up(RTLD_DEFAULT, name), &of_first) && dladdr(taken_counts, &of_filter) &&
	       of_first.dli_fbase == of_filter.dli_fbase;
}

void *next_private_function(const char *name)
{
	void *runtime = dlopen ? dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_NOLOAD) ?:
				 dlopen("libc++abi.so.1", RTLD_LAZY | RTLD_NOLOAD) :
				 NULL;

	return runtime ? look_up(runtime, name) : NULL;
}

/* AddressSanitizer would end the program because it is not the first library. */
EXPORT const char *__asan_default_options(void)
{
	return "verify_asan_link_order=0";
}
