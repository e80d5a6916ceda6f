/* Linked into the builds that have sanitizers. */
#include <sanitizer/lsan_interface.h>
#include <string.h>

#include "base/cleanup.h"

/* What libraries allocate as they start is theirs. The program's own constructors come after all of those. */
__attribute__((section(".preinit_array"), used)) static void (*const before_libraries)(void) = __lsan_disable;

__attribute__((constructor)) static void after_libraries(void)
{
	__lsan_enable();
}

GQuark __real_g_quark_from_string(const char *text);

/* GLib never frees its table of quarks when that grows. The linker puts these in front. */
GQuark __wrap_g_quark_from_string(const char *text)
{
	__lsan_disable();

	GQuark quark = __real_g_quark_from_string(text);

	__lsan_enable();
	return quark;
}

const char *__wrap_g_intern_string(const char *text)
{
	return g_quark_to_string(__wrap_g_quark_from_string(text));
}

/* It cannot work under ptrace, as in a `mark` under `run`. */
int __lsan_is_turned_off(void)
{
	g_autofree char *status = NULL;

	return !g_file_get_contents("/proc/self/status", &status, NULL, NULL) || !strstr(status, "TracerPid:\t0");
}
