/*
 * SQLite on descriptors. Others may be able to rename things in a capture's folder, and a journal can name a file for
 * SQLite to delete. So SQLite is given no path, and can touch nothing but these two files.
 */
#pragma once

#include <sqlite3.h>

#include "base/cleanup.h"
#include "base/error.h"

#define JOURNAL_SUFFIX "-journal"

typedef struct capture_files {
	int database;
	int journal; /* or -1 */
} capture_files;

/* Those of a capture that is to be read. */
bool capture_files_open(struct capture_files *files, const char *path, GError **error);
void capture_files_close(struct capture_files *files);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(capture_files, capture_files_close)

/* The files must outlive it. It runs no view, trigger or virtual table, and keeps a failure for sqlite3_errmsg(). */
sqlite3 *database_open(struct capture_files files);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3, sqlite3_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)
