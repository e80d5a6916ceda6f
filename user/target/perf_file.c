#include "target/perf_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>

#include "base/descriptors.h"
#include "target/proc.h"

#define CLOCK_SLACK_S 2

struct perf_file perf_file_locate(int thread)
{
	struct proc_status status = proc_status(thread);
	auto_fd root = proc_open_root(thread);

	return (struct perf_file){
		.directory = descriptor_keep(open_inside(root, "/tmp", O_PATH | O_DIRECTORY)),
		.inner_pid = status.inner_pid,
		.uid = status.uid,
		.started_s = time(NULL) - proc_age_s((int)status.pid) - CLOCK_SLACK_S,
	};
}

int perf_file_open(const struct perf_file *file)
{
	g_autofree char *name = g_strdup_printf("perf-%" G_GINT64_FORMAT ".map", file->inner_pid);
	auto_fd handle = openat(file->directory, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct stat found;

	/* An older one is that of another process, which had the same pid. */
	if (fstat(handle, &found) || !S_ISREG(found.st_mode) || found.st_uid != file->uid ||
	    found.st_mtime < file->started_s)
		return -1;
	return descriptor_keep(proc_reopen(handle));
}
