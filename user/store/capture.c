#include "store/capture.h"

#include <sys/stat.h>

#include "store/schema.h"
#include "store/tables.h"

static int pragma(sqlite3 *database, const char *sql)
{
	g_autoptr(sqlite3_stmt) row = NULL;

	sqlite3_prepare_v2(database, sql, -1, &row, NULL);
	return sqlite3_step(row) == SQLITE_ROW ? sqlite3_column_int(row, 0) : -1;
}

/* Begins the one transaction in which all is read. */
static bool find_format(sqlite3 *database, const char *path, int *format, GError **error)
{
	sqlite3_exec(database, "PRAGMA query_only = ON; BEGIN", NULL, NULL, NULL);

	int id = pragma(database, "PRAGMA application_id");

	if (id == -1 && sqlite3_errcode(database) != SQLITE_NOTADB)
		return fail(error, "cannot read %s (%s): copy it again, with any -journal file beside it", path,
			    sqlite3_errmsg(database));
	if (id != CAPTURE_APPLICATION_ID)
		return fail(error, "%s is not a capture: give the file that `run` or `attach` wrote", path);
	*format = pragma(database, "PRAGMA user_version");
	return *format <= CAPTURE_FORMAT ||
	       fail(error, "%s has format %d, and this heapdelta reads up to %d: upgrade heapdelta", path, *format,
		    CAPTURE_FORMAT);
}

struct capture *capture_read(const char *path, GError **error)
{
	g_auto(capture_files) files = { -1, -1 };

	return capture_files_open(&files, path, error) ? capture_read_files(files, path, 0, error) : NULL;
}

struct capture *capture_read_files(struct capture_files files, const char *path, int64_t process, GError **error)
{
	g_autoptr(sqlite3) database = database_open(files);
	g_autoptr(capture) capture = g_new0(struct capture, 1);
	struct stat file = { 0 };
	int format;

	capture->processes = g_ptr_array_new_with_free_func((GDestroyNotify)process_destroy);
	capture->warnings = warnings_new();
	capture->stacks = g_ptr_array_new_with_free_func(g_free);
	capture->locations = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
	if (!find_format(database, path, &format, error))
		return NULL;
	fstat(files.database, &file);

	const char *damaged = tables_read(database, format, file.st_size, process, capture);

	if (!damaged)
		return g_steal_pointer(&capture);
	set_error(error, "%s is damaged, in its table %s: copy it again, or trace again", path, damaged);
	return NULL;
}

void capture_destroy(struct capture *capture)
{
	g_ptr_array_unref(capture->processes);
	g_array_unref(capture->warnings);
	g_ptr_array_unref(capture->stacks);
	g_ptr_array_unref(capture->locations);
	g_free(capture);
}
