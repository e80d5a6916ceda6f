/* Reads a capture's tables, of any format so far. Anyone may have made the file, so every row is checked. */
#pragma once

#include "store/capture.h"

/* Of every process, or with an id of that one alone. Returns the name of a table that makes no sense, or NULL. */
const char *tables_read(sqlite3 *database, int format, int64_t file_size, int64_t only_process,
			struct capture *capture);
