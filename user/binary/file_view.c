#include "binary/file_view.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static void *map_zeros(void *address, size_t size)
{
	return mmap(address, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED : 0), -1, 0);
}

static void fill_in_page(int number, siginfo_t *fault, void *context)
{
	size_t page = getpagesize();

	if (fault->si_code == BUS_ADRERR &&
	    map_zeros((char *)fault->si_addr - (uintptr_t)fault->si_addr % page, page) != MAP_FAILED)
		return;
	signal(number, SIG_DFL);
	raise(number);
}

bool file_view_open(struct file_view *view, int fd)
{
	struct stat file;
	void *room = fstat(fd, &file) ? MAP_FAILED : map_zeros(NULL, file.st_size + getpagesize());

	if (room == MAP_FAILED)
		return false;
	sigaction(SIGBUS, &(struct sigaction){ .sa_sigaction = fill_in_page, .sa_flags = SA_SIGINFO }, NULL);
	*view = (struct file_view){ room, file.st_size };
	/* Shared, because the kernel writes the breakpoints of anyone's system-wide probes into a private mapping. */
	return mmap(room, view->size, PROT_READ, MAP_SHARED | MAP_FIXED, fd, 0) != MAP_FAILED;
}

void file_view_close(struct file_view *view)
{
	if (view->bytes)
		munmap((void *)view->bytes, view->size + getpagesize());
}
