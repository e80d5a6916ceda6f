#include "store/capture_writer.h"

#include <sys/stat.h>

#include "model/stack.h"
#include "store/draft.h"
#include "store/schema.h"

struct capture_writer {
	char *path;
	struct draft draft;
	sqlite3 *database;
	GHashTable *statements; /* by the address of their SQL */
	char *failure;
};

/* A value to store. The macros below make them. */
struct value {
	enum { VALUE_END, VALUE_NULL, VALUE_INTEGER, VALUE_TEXT } type;
	int64_t integer;
	const char *text;
};

#define INT(number)                                                 \
	{                                                           \
		.type = VALUE_INTEGER, .integer = (int64_t)(number) \
	}
#define INT_IF(known, number)                                                              \
	{                                                                                  \
		.type = (known) ? VALUE_INTEGER : VALUE_NULL, .integer = (int64_t)(number) \
	}
#define TEXT(string)                                                         \
	{                                                                    \
		.type = (string) ? VALUE_TEXT : VALUE_NULL, .text = (string) \
	}
#define store(writer, sql, ...) execute(writer, sql, (struct value[]){ __VA_ARGS__, { .type = VALUE_END } })

static void check(struct capture_writer *writer, int result)
{
	if (result != SQLITE_OK && result != SQLITE_DONE && !writer->failure)
		writer->failure = g_strdup(sqlite3_errmsg(writer->database));
}

static void execute(struct capture_writer *writer, const char *sql, const struct value *values)
{
	sqlite3_stmt *statement = g_hash_table_lookup(writer->statements, sql);

	if (!writer->failure && sqlite3_get_autocommit(writer->database))
		check(writer, sqlite3_exec(writer->database, "BEGIN", NULL, NULL, NULL));
	if (!writer->failure && !statement) {
		check(writer, sqlite3_prepare_v2(writer->database, sql, -1, &statement, NULL));
		g_hash_table_insert(writer->statements, (void *)sql, statement);
	}
	if (writer->failure)
		return;
	for (int i = 0; values[i].type != VALUE_END; i++) {
		if (values[i].type == VALUE_INTEGER)
			sqlite3_bind_int64(statement, i + 1, values[i].integer);
		else
			sqlite3_bind_text(statement, i + 1, values[i].text, -1, SQLITE_STATIC);
	}
	check(writer, sqlite3_step(statement));
	sqlite3_reset(statement);
}

static bool report_failure(const struct capture_writer *writer, const char *cause, GError **error)
{
	return fail(error, "cannot write the capture %s (%s): choose another place with -o", writer->path, cause);
}

static void write_schema(struct capture_writer *writer, const struct method *method)
{
	g_autofree char *schema =
		g_strdup_printf("BEGIN; PRAGMA application_id = %d; PRAGMA user_version = %d; %s %s",
				CAPTURE_APPLICATION_ID, CAPTURE_FORMAT, CAPTURE_SCHEMA, CAPTURE_VIEWS);

	check(writer, sqlite3_exec(writer->database, schema, NULL, NULL, NULL));
	store(writer, "INSERT INTO capture VALUES (0, ?, ?, ?, ?, ?, ?)", INT(method->whole_system),
	      INT(method->without_heap), INT(method->sample_bytes), INT(method->python_objects),
	      INT(method->one_library), INT(method->timeline_bytes));
}

struct capture_writer *capture_writer_create(const char *path, const struct method *method, uid_t owner, gid_t group,
					     GError **error)
{
	g_autoptr(capture_writer) writer = g_new0(struct capture_writer, 1);
	int cause = draft_create(&writer->draft, path, owner, group);
	struct stat existing;
	bool is_special = !stat(path, &existing) && !S_ISREG(existing.st_mode);

	writer->statements = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)(void *)sqlite3_finalize);
	writer->path = g_canonicalize_filename(path, NULL);
	if (cause || is_special) {
		report_failure(writer, is_special ? "it is not a regular file" : g_strerror(cause), error);
		return NULL;
	}
	writer->database = database_open(writer->draft.files);
	write_schema(writer, method);
	return capture_writer_commit(writer, error) ? g_steal_pointer(&writer) : NULL;
}

void capture_writer_destroy(struct capture_writer *writer)
{
	g_hash_table_unref(writer->statements);
	sqlite3_close(writer->database);
	draft_clear(&writer->draft);
	g_free(writer->path);
	g_free(writer->failure);
	g_free(writer);
}

bool capture_writer_publish(struct capture_writer *writer, GError **error)
{
	int cause = draft_publish(&writer->draft);

	return !cause || report_failure(writer, g_strerror(cause), error);
}

struct capture_files capture_writer_files(const struct capture_writer *writer)
{
	return writer->draft.files;
}

void capture_writer_add_location(struct capture_writer *writer, int64_t id, const GArray *frames)
{
	int position = 0;

	array_for_each(struct frame, frame, frames)
		store(writer, "INSERT INTO frames VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", INT(id), INT(position++),
		      TEXT(frame->function), TEXT(frame->file), INT_IF(frame->line, frame->line), TEXT(frame->module),
		      INT_IF(frame_has_offset(frame), frame->offset), INT(frame->inlined), INT(frame->cut),
		      TEXT(frame_kind_names[frame->kind]));
}

void capture_writer_name_location(struct capture_writer *writer, int64_t id, const char *function)
{
	store(writer, "UPDATE frames SET function = ? WHERE location = ?", TEXT(function), INT(id));
}

void capture_writer_add_stack(struct capture_writer *writer, int64_t id, int64_t caller, int64_t location)
{
	store(writer, "INSERT INTO stacks VALUES (?, ?, ?)", INT(id), INT_IF(caller, caller), INT(location));
}

static const char *instance_of(GQuark part)
{
	return part ? family_instance(part) : NULL;
}

static void add_changes(struct capture_writer *writer, const struct process *process)
{
	array_for_each(struct change, change, process->changes)
		store(writer, "INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", INT(process->id),
		      INT(change->interval), INT(change->birth), INT(change->stack), TEXT(family_name(change->family)),
		      INT(change->bytes), INT(change->blocks), INT(change->sampled), TEXT(change->thread),
		      TEXT(instance_of(change->part)));
	array_for_each(struct handle_change, change, process->handle_changes)
		store(writer,
		      "INSERT INTO handle_changes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
		      INT(process->id), INT(change->interval), INT(change->birth), INT_IF(change->stack, change->stack),
		      TEXT(change->type), TEXT(change->maker), TEXT(change->ender), INT(change->counts.made),
		      INT(change->counts.ended), INT(change->counts.misuses), TEXT(change->thread),
		      TEXT(change->closer), INT(change->counts.closed), TEXT(change->holder), INT(change->counts.held),
		      TEXT(change->misuser), INT(change->is_second_end), INT_IF(change->end_stack, change->end_stack),
		      INT_IF(change->misuse_stack, change->misuse_stack));
}

static void add_pools(struct capture_writer *writer, const struct process *process)
{
	array_for_each(struct pool, pool, process->pools)
		store(writer, "REPLACE INTO pools VALUES (?, ?, ?)", INT(process->id), TEXT(family_name(pool->family)),
		      INT(pool->lost));
	array_for_each(struct pool_peak, peak, process->pool_peaks)
		store(writer, "INSERT INTO pool_peaks VALUES (?, ?, ?, ?, ?, ?)", INT(process->id), INT(peak->interval),
		      TEXT(family_name(family_whole(peak->family))), TEXT(family_instance(peak->family)),
		      INT(peak->bytes), INT(peak->stack));
	array_for_each(struct step, step, process->timeline)
		store(writer, "INSERT INTO timeline VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", INT(process->id),
		      INT(step->interval), INT(step->time_ns), INT(step->stack), TEXT(family_name(step->family)),
		      TEXT(instance_of(step->part)), INT(step->bytes), INT(step->live), INT(step->part_live),
		      TEXT(step->op));
}

void capture_writer_add_process(struct capture_writer *writer, const struct process *process)
{
	int64_t id = process->id;

	array_for_each(struct warning, warning, process->warnings)
		store(writer, "REPLACE INTO warnings VALUES (?, ?, ?, ?, ?)", INT(id), TEXT(warning->code),
		      TEXT(warning->message), INT(warning->count), INT(warning->incomplete));
	if (!id)
		return;
	store(writer, "REPLACE INTO processes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", INT(id), INT(process->pid),
	      INT(process->parent_pid), TEXT(process->executable), INT(process->is_interpreter),
	      INT(process->is_static), INT(process->stacks_walked), INT(process->stacks_cut),
	      INT(process->outlived_tracing), INT(process->is_sampled), INT(process->frames_walked));
	for (int i = 0; process->command[i] && sqlite3_changes(writer->database); i++) /* unless it is there already */
		store(writer, "INSERT OR IGNORE INTO arguments VALUES (?, ?, ?)", INT(id), INT(i),
		      TEXT(process->command[i]));
	array_for_each(struct marker, marker, process->markers)
		store(writer, "INSERT INTO markers VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", INT(id),
		      INT(marker->number), TEXT(marker->label), TEXT(marker->source), INT(marker->time_ns),
		      INT_IF(marker->rss_bytes >= 0, marker->rss_bytes), INT_IF(marker->threads >= 0, marker->threads),
		      INT(marker->peaks[PEAK_HEAP]), INT(marker->peaks[PEAK_MMAP]), INT(marker->peaks[PEAK_BOTH]),
		      INT_IF(marker->peak_stack, marker->peak_stack),
		      INT_IF(marker->file_bytes >= 0, marker->file_bytes));
	add_changes(writer, process);
	add_pools(writer, process);
}

bool capture_writer_finish(struct capture_writer *writer, GError **error)
{
	capture_writer_commit(writer, NULL); /* so that a failure below loses nothing more */
	store(writer, "UPDATE capture SET finished = ?", INT(true));
	return capture_writer_commit(writer, error) &&
	       (draft_is_in_place(&writer->draft) || report_failure(writer, "it was moved or deleted", error));
}

bool capture_writer_commit(struct capture_writer *writer, GError **error)
{
	if (!sqlite3_get_autocommit(writer->database))
		check(writer,
		      sqlite3_exec(writer->database, writer->failure ? "ROLLBACK" : "COMMIT", NULL, NULL, NULL));
	/* The tables only grow at their ends, so a cache of their pages would fill for nothing. */
	sqlite3_db_release_memory(writer->database);
	return !writer->failure || report_failure(writer, writer->failure, error);
}
