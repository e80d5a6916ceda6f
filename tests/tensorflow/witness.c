/*
 * Preloaded, it has libgcc walk the stack at one operator new in many. Then it maps a size of that stack's own, for
 * heapdelta to walk too, and adds a line to the file WITNESS: the size, and each frame's file and offset.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <unwind.h>

#define ONE_IN 997

static _Unwind_Reason_Code note_frame(struct _Unwind_Context *context, void *line)
{
	char *call = (char *)_Unwind_GetIP(context) - 1;
	struct dl_find_object found;

	if (!_dl_find_object(call, &found))
		fprintf(line, "\t%s\t%lu", found.dlfo_link_map->l_name, (ElfW(Addr))call - found.dlfo_link_map->l_addr);
	return _URC_NO_REASON;
}

static __attribute__((noinline)) void testify(size_t bytes)
{
	int file = open(getenv("WITNESS"), O_WRONLY | O_APPEND | O_CREAT, 0600);
	char *text;
	size_t size;
	FILE *line = open_memstream(&text, &size);

	fprintf(line, "%zu", bytes);
	_Unwind_Backtrace(note_frame, line);
	if (fputc('\n', line) < 0 || fclose(line) || write(file, text, size) < 0 || close(file) ||
	    mmap(NULL, bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED)
		abort();
	free(text);
}

void *_Znwm(size_t size)
{
	static size_t calls;
	size_t call = __sync_add_and_fetch(&calls, 1);

	if (!(call % ONE_IN))
		testify(call / ONE_IN);
	return malloc(size ?: 1);
}
