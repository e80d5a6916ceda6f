/* libFuzzer's entry. FUZZ_PARSER chooses the parser. */
#include "fuzz.h"

#include <string.h>
#include <sys/mman.h>

static const struct {
	const char *name;
	parser *parse;
} parsers[] = {
	{ "cfi", fuzz_cfi },
	{ "prologue", fuzz_prologue },
	{ "elf", fuzz_elf },
	{ "python_lines", fuzz_python_lines },
	{ "python_source", fuzz_python_source },
	{ "perf_map", fuzz_perf_map },
	{ "pack", fuzz_pack },
	{ "suppressions", fuzz_suppressions },
	{ "rules", fuzz_rules },
	{ "sizes", fuzz_sizes },
	{ "printable", fuzz_printable },
	{ "capture", fuzz_capture },
};

int file_with(const void *data, size_t size)
{
	static int fd;

	fd = fd ?: memfd_create("input", 0);
	if (ftruncate(fd, 0) || pwrite(fd, data, size, 0) != (ssize_t)size || lseek(fd, 0, SEEK_SET))
		abort();
	return fd;
}

const char *path_with(const void *data, size_t size)
{
	static char path[32];

	g_snprintf(path, sizeof(path), "/proc/self/fd/%d", file_with(data, size));
	return path;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	for (size_t i = 0; i < G_N_ELEMENTS(parsers); i++) {
		if (!g_strcmp0(parsers[i].name, g_getenv("FUZZ_PARSER"))) {
			parsers[i].parse(data, size);
			return 0;
		}
	}
	abort();
}
