#include "target/preload.h"

#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/cleanup.h"
#include "base/embed.h"
#include "settings.h"

EMBED(filter_file, "filter.so");

/* Its code will run in the command, so nobody else may be able to change it. LD_PRELOAD has no quoting. */
static bool claim_folder(const char *folder)
{
	struct statvfs system;
	struct stat found;

	if (!g_path_is_absolute(folder) || strpbrk(folder, " :$"))
		return false;
	mkdir(folder, 0700);
	return !lstat(folder, &found) && S_ISDIR(found.st_mode) && found.st_uid == geteuid() &&
	       !(found.st_mode & 022) && !chmod(folder, 0755) && !statvfs(folder, &system) &&
	       !(system.f_flag & ST_NOEXEC);
}

/* One that is in use must stay the same file, or the tracers that probe it would not know it. */
static bool put_file(const char *path, const char *contents, size_t size)
{
	g_autofree char *draft = g_strdup_printf("%s.%d", path, getpid());
	g_autofree char *found = NULL;
	size_t found_size;

	if (access(path, F_OK) && g_file_set_contents(draft, contents, (gssize)size, NULL)) {
		bool placed G_GNUC_UNUSED = !chmod(draft, 0644) && !link(draft, path);

		unlink(draft);
	}
	return g_file_get_contents(path, &found, &found_size, NULL) && found_size == size &&
	       !memcmp(found, contents, size);
}

char *preload_install(int64_t rate, GError **error)
{
	const char *const places[] = { "/var/tmp", g_get_tmp_dir(), "/dev/shm" };
	size_t size = filter_file_end - filter_file;
	g_autofree char *filter = g_memdup2(filter_file, size);
	struct filter_settings settings = { FILTER_MAGIC, rate };

	memcpy(memmem(filter, size, settings.magic, sizeof(settings.magic)), &settings, sizeof(settings));

	g_autofree char *digest = g_compute_checksum_for_data(G_CHECKSUM_SHA256, (guchar *)filter, size);

	for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
		g_autofree char *folder = g_strdup_printf("%s/heapdelta-%u", places[i], geteuid());
		g_autofree char *path = g_strdup_printf("%s/filter-%.16s.so", folder, digest);

		if (claim_folder(folder) && put_file(path, filter, size))
			return g_steal_pointer(&path);
	}
	set_error(error, "--sample found no place for its library: set TMPDIR to a folder where programs may run");
	return NULL;
}

void preload_set_environment(const char *path)
{
	g_autofree char *list = g_strjoin(":", path, g_getenv("LD_PRELOAD"), NULL);

	g_setenv("LD_PRELOAD", list, true);
}
