#include "base/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>

#include "base/cleanup.h"

#define RESERVE 32

static int ran_out;

static int64_t limit(void)
{
	struct rlimit limits;

	return getrlimit(RLIMIT_NOFILE, &limits) ? 0 : (int64_t)limits.rlim_cur;
}

bool descriptors_allow_many(void)
{
	struct rlimit limits;

	if (!getrlimit(RLIMIT_NOFILE, &limits)) {
		limits.rlim_cur = limits.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limits);
	}
	return limit() >= FEWEST_DESCRIPTORS;
}

/* The kernel hands out the lowest that is free. */
int descriptor_keep(int fd)
{
	if (fd < 0 ? errno != EMFILE && errno != ENFILE : fd < limit() - RESERVE)
		return fd;
	close_fd(&fd);
	g_atomic_int_set(&ran_out, true);
	errno = EMFILE;
	return -1;
}

bool descriptors_ran_out(void)
{
	G_GNUC_UNUSED auto_fd trial = descriptor_keep(open("/", O_PATH | O_CLOEXEC));

	return g_atomic_int_get(&ran_out);
}
