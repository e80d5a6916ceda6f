#include "store/tables.h"

#include <string.h>

#include "store/schema.h"

/* Each is well above what a tracer writes. Past them, a small file could keep a report busy for hours. */
#define DEEPEST_STACK 131072 /* frames, the inlined ones included */
#define MOST_KINDS 1024	     /* of markers' sources, pools, types of handle and warnings, together */
#define STEPS_AT_A_TIME 1000
#define STEPS_FOR_A_BYTE 20
#define LARGEST_NUMBER (1ll << 62)

struct reader {
	struct capture *capture;
	GHashTable *processes; /* by id */
	GHashTable *kinds;     /* a set of interned names */
	GArray *depths;	       /* of the stacks */
	int64_t only_process;  /* or 0 */
	int format;
	int64_t steps_left, text_left;
	bool has_state;
	sqlite3_stmt *row;
	struct process *process; /* that the row belongs to */
	int64_t rows_of_process; /* before this one */
};

static int64_t integer(const struct reader *reader, int column)
{
	int64_t value = column < sqlite3_column_count(reader->row) ? sqlite3_column_int64(reader->row, column) : 0;

	return CLAMP(value, -LARGEST_NUMBER, LARGEST_NUMBER);
}

static const char *text_or_null(struct reader *reader, int column)
{
	const char *text = column < sqlite3_column_count(reader->row) ?
				   (const char *)sqlite3_column_text(reader->row, column) :
				   NULL;

	reader->text_left -= text ? sqlite3_column_bytes(reader->row, column) : 0;
	return text;
}

static const char *text(struct reader *reader, int column)
{
	return text_or_null(reader, column) ?: "";
}

static const char *kind(struct reader *reader, int column)
{
	const char *name = g_intern_string(text(reader, column));

	g_hash_table_add(reader->kinds, (void *)name);
	return name;
}

static bool is_id(int64_t id, const GPtrArray *array)
{
	return id >= 1 && id <= array->len;
}

static bool is_stack(const struct reader *r, int column)
{
	return is_id(integer(r, column), r->capture->stacks);
}

static bool is_stack_or_none(const struct reader *r, int column)
{
	return !integer(r, column) || is_stack(r, column);
}

static bool read_frame(struct reader *r)
{
	GPtrArray *locations = r->capture->locations;

	if (integer(r, 0) == locations->len + 1)
		g_ptr_array_add(locations, frames_new());
	if (!locations->len || integer(r, 0) != locations->len)
		return false;

	struct frame frame = {
		.function = g_strdup(text_or_null(r, 1)),
		.file = g_strdup(text_or_null(r, 2)),
		.line = (int)integer(r, 3),
		.module = g_strdup(text_or_null(r, 4)),
		.offset = integer(r, 5),
		.inlined = integer(r, 6),
		.cut = integer(r, 7),
	};

	while (r->format >= 3 && frame.kind < FRAME_KINDS && strcmp(text(r, 8), frame_kind_names[frame.kind]) != 0)
		frame.kind++;
	g_array_append_val(g_ptr_array_index(locations, locations->len - 1), frame);
	return frame.kind < FRAME_KINDS;
}

static bool read_stack(struct reader *r)
{
	struct capture *capture = r->capture;
	int64_t caller = integer(r, 1), location = integer(r, 2);

	if (integer(r, 0) != capture->stacks->len + 1 || (caller && !is_id(caller, capture->stacks)) ||
	    !is_id(location, capture->locations))
		return false;

	struct stack stack = { caller ? capture_stack(capture, caller) : NULL,
			       g_ptr_array_index(capture->locations, location - 1) };

	guint depth = stack.frames->len + (caller ? g_array_index(r->depths, guint, caller - 1) : 0);

	g_ptr_array_add(capture->stacks, g_memdup2(&stack, sizeof(stack)));
	g_array_append_val(r->depths, depth);
	return depth <= DEEPEST_STACK;
}

static bool read_process(struct reader *r)
{
	if (r->only_process && integer(r, 0) != r->only_process)
		return true;

	struct process *process = process_create(&(struct process){
		.id = integer(r, 0),
		.pid = (int)integer(r, 1),
		.parent_pid = (int)integer(r, 2),
		.command = (char *[]){ NULL },
		.executable = (char *)text(r, 3),
		.is_interpreter = integer(r, 4),
		.is_static = integer(r, 5),
		.stacks_walked = integer(r, 6),
		.stacks_cut = integer(r, 7),
		.outlived_tracing = integer(r, 8),
		.is_sampled = integer(r, 9),
		.frames_walked = integer(r, 10),
	});

	g_ptr_array_add(r->capture->processes, process);
	return g_hash_table_insert(r->processes, &process->id, process);
}

static bool read_argument(struct reader *r)
{
	int64_t position = integer(r, 1);

	if (position != r->rows_of_process)
		return false;
	r->process->command = g_renew(char *, r->process->command, position + 2);
	r->process->command[position] = g_strdup(text(r, 2));
	r->process->command[position + 1] = NULL;
	return true;
}

static bool read_marker(struct reader *r)
{
	struct marker marker = {
		.number = integer(r, 1),
		.label = g_strdup(text(r, 2)),
		.source = kind(r, 3),
		.time_ns = integer(r, 4),
		.rss_bytes = integer(r, 5),
		.threads = integer(r, 6),
		.peaks = { [PEAK_HEAP] = integer(r, 7), [PEAK_MMAP] = integer(r, 8), [PEAK_BOTH] = integer(r, 9) },
		.peak_stack = integer(r, 10),
		.file_bytes = r->format >= 4 ? integer(r, 11) : -1,
	};

	g_array_append_val(r->process->markers, marker);
	return marker.number == r->process->markers->len - 1 && is_stack_or_none(r, 10);
}

/* It follows the process in every table that has it. */
static bool has_interval(const struct reader *r)
{
	return integer(r, 1) >= 0 && integer(r, 1) < (int64_t)r->process->markers->len - 1;
}

/* Both kinds of change go on with the birth. */
static bool is_placed(const struct reader *r)
{
	return has_interval(r) && integer(r, 2) >= 0 && integer(r, 2) <= integer(r, 1);
}

/* The family of an instance, or 0. */
static GQuark part(struct reader *r, int family, int instance)
{
	g_autofree char *name = text_or_null(r, instance) ?
					g_strdup_printf("%s%c%s", text(r, family), INSTANCE_MARK, text(r, instance)) :
					NULL;

	return g_quark_from_string(name);
}

static bool has_pool(const struct process *process, GQuark family)
{
	array_for_each(struct pool, pool, process->pools)
		if (pool->family == family)
			return true;
	return false;
}

static bool read_change(struct reader *r)
{
	const char *family = text(r, 4);
	struct change change = {
		.interval = integer(r, 1),
		.birth = integer(r, 2),
		.stack = integer(r, 3),
		.family = g_str_equal(family, "heap") ? FAMILY_HEAP :
							g_quark_from_string(family), /* which takes a lock */
		.part = part(r, 4, 9),
		.bytes = integer(r, 5),
		.blocks = integer(r, 6),
		.sampled = integer(r, 7),
		.thread = g_intern_string(text_or_null(r, 8)),
		.whole_stack = integer(r, 3),
	};

	g_array_append_val(r->process->changes, change);
	return is_placed(r) && is_stack(r, 3) &&
	       (!family_is_pool(change.family) || has_pool(r->process, change.family));
}

static bool read_handle_change(struct reader *r)
{
	struct handle_change change = {
		.interval = integer(r, 1),
		.birth = integer(r, 2),
		.stack = integer(r, 3),
		.is_passing = !integer(r, 3),
		.type = kind(r, 4),
		.maker = g_intern_string(text(r, 5)),
		.ender = g_intern_string(text(r, 6)),
		.counts = { integer(r, 7), integer(r, 8), integer(r, 9), integer(r, 12), integer(r, 14) },
		.thread = g_intern_string(text_or_null(r, 10)),
		.whole_stack = integer(r, 3),
		.closer = g_intern_string(text_or_null(r, 11)),
		.holder = g_intern_string(text_or_null(r, 13)),
		/* Before format 4, the only misuse was a second end. */
		.misuser = g_intern_string(text_or_null(r, 15) ?: text(r, 6)),
		.is_second_end = r->format < 4 || integer(r, 16),
		.end_stack = integer(r, 17),
		.misuse_stack = integer(r, 18),
	};
	bool may_pass = change.counts.made == change.counts.ended && !change.counts.misuses;

	g_array_append_val(r->process->handle_changes, change);
	return is_placed(r) && (change.is_passing ? may_pass : is_stack(r, 3)) && is_stack_or_none(r, 17) &&
	       is_stack_or_none(r, 18);
}

static bool read_pool(struct reader *r)
{
	struct pool pool = { g_quark_from_string(kind(r, 1)), integer(r, 2) };
	bool is_new = !has_pool(r->process, pool.family);

	g_array_append_val(r->process->pools, pool);
	return is_new && family_is_pool(pool.family) && !family_instance(pool.family);
}

static bool read_pool_peak(struct reader *r)
{
	struct pool_peak peak = { integer(r, 1), part(r, 2, 3) ?: g_quark_from_string(text(r, 2)), integer(r, 4),
				  integer(r, 5) };

	g_array_append_val(r->process->pool_peaks, peak);
	return has_interval(r) && is_stack(r, 5) && has_pool(r->process, family_whole(peak.family));
}

static bool read_step(struct reader *r)
{
	struct step step = {
		integer(r, 1), integer(r, 2), integer(r, 3), g_quark_from_string(text(r, 4)),	 part(r, 4, 5),
		integer(r, 6), integer(r, 7), integer(r, 8), g_intern_string(text_or_null(r, 9))
	};

	g_array_append_val(r->process->timeline, step);
	return has_interval(r) && is_stack(r, 3);
}

static bool read_warning(struct reader *r)
{
	g_autofree char *message = r->process ? g_strdup_printf("pid %d: %s", r->process->pid, text(r, 2)) : NULL;

	warnings_add(r->capture->warnings, kind(r, 1), integer(r, 4), integer(r, 3),
		     message && r->capture->processes->len > 1 ? message : text(r, 2));
	r->capture->complete &= !integer(r, 4);
	if (r->process)
		r->process->joined_late |= !strcmp(text(r, 1), "joined-late");
	return true;
}

static bool read_finished(struct reader *r)
{
	r->has_state = true;
	r->capture->complete = integer(r, 0) || r->only_process;
	r->capture->method = (struct method){ integer(r, 1), integer(r, 2), integer(r, 3),
					      integer(r, 4), integer(r, 5), integer(r, 6) };
	r->capture->has_threads = r->format >= 3;
	if (!r->capture->complete)
		warnings_add(r->capture->warnings, "unfinished", true, 1,
			     "the tracer died, ran out of disk or is still running, so the capture stops at its last "
			     "marker; to keep more of such a run, add --every");
	return true;
}

static const struct table {
	const char *name;
	const char *columns, *order;
	bool (*read)(struct reader *reader);   /* false for a row that makes no sense */
	const char *since[CAPTURE_FORMAT + 1]; /* the columns that each format added, which read as 0 before */
	int first_format;
} tables[] = {
	{ "capture",
	  "finished",
	  "rowid",
	  read_finished,
	  { [2] = ", whole_system, without_heap, sample_bytes", ", python_objects, one_library", ", timeline_bytes" } },
	{ "frames",
	  "location, function, file, line, module, offset, inlined, cut",
	  "location, position",
	  read_frame,
	  { [3] = ", kind" } },
	{ "stacks", "id, caller, location", "id", read_stack },
	{ "processes",
	  "id, pid, parent_pid, executable, is_interpreter, is_static, stacks_walked, stacks_cut, outlived_tracing",
	  "id",
	  read_process,
	  { [2] = ", is_sampled, frames_walked" } },
	{ "arguments", "process, position, text", "process, position", read_argument },
	{ "markers",
	  "process, number, label, source, time_ns, ifnull(rss_bytes, -1), ifnull(threads, -1), peak_heap, peak_mmap, "
	  "peak_both",
	  "process, number",
	  read_marker,
	  { [3] = ", peak_stack", ", ifnull(file_bytes, -1)" } },
	{ "pools", "process, family, lost", "process, family", read_pool, .first_format = 4 },
	{ "changes",
	  "process, interval, birth, stack, family, bytes, blocks",
	  "rowid",
	  read_change,
	  { [2] = ", sampled", ", thread", ", instance" } },
	{ "handle_changes",
	  "process, interval, birth, stack, type, maker, ender, made, ended, misuses",
	  "rowid",
	  read_handle_change,
	  { [3] = ", thread", ", closer, closed, holder, held, misuser, second_end, end_stack, misuse_stack" } },
	{ "pool_peaks", "process, interval, family, instance, bytes, stack", "rowid", read_pool_peak,
	  .first_format = 4 },
	{ "timeline", "process, interval, time_ns, stack, family, instance, bytes, live, instance_live, op", "rowid",
	  read_step, .first_format = 4 },
	{ "warnings", "process, code, message, count, incomplete", "process, incomplete DESC, code", read_warning },
};

/* A default or a generated column is an expression, which could cost anything. */
static bool is_plain(sqlite3 *database, const struct table *table)
{
	enum { DEFAULT = 4, HIDDEN = 6 };
	g_autofree char *sql = g_strdup_printf("PRAGMA table_xinfo(%s)", table->name);
	g_autoptr(sqlite3_stmt) column = NULL;

	sqlite3_prepare_v2(database, sql, -1, &column, NULL);
	while (sqlite3_step(column) == SQLITE_ROW)
		if (sqlite3_column_type(column, DEFAULT) != SQLITE_NULL || sqlite3_column_int(column, HIDDEN))
			return false;
	return true;
}

static int runs_too_long(void *data)
{
	struct reader *reader = data;

	return (reader->steps_left -= STEPS_AT_A_TIME) < 0;
}

static bool read_row(struct reader *reader, const struct table *table)
{
	bool per_process = g_str_has_prefix(table->columns, "process,");
	int64_t id = integer(reader, 0);
	struct process *process = per_process ? g_hash_table_lookup(reader->processes, &id) : NULL;

	if (per_process && id && reader->only_process && id != reader->only_process)
		return true;
	if (per_process && !process && (id || table->read != read_warning))
		return false;
	reader->rows_of_process = process == reader->process ? reader->rows_of_process + 1 : 0;
	reader->process = process;
	return table->read(reader) && reader->text_left >= 0 && g_hash_table_size(reader->kinds) <= MOST_KINDS;
}

static bool read_table(sqlite3 *database, struct reader *reader, const struct table *table)
{
	g_autoptr(GString) columns = g_string_new(table->columns);

	if (reader->format < table->first_format)
		return true;
	if (!is_plain(database, table))
		return false;
	for (int format = 0; format <= MIN(reader->format, CAPTURE_FORMAT); format++)
		g_string_append(columns, table->since[format] ?: "");

	g_autofree char *sql =
		g_strdup_printf("SELECT %s FROM %s ORDER BY %s", columns->str, table->name, table->order);
	g_autoptr(sqlite3_stmt) row = NULL;
	int result = sqlite3_prepare_v2(database, sql, -1, &row, NULL);

	reader->row = row;
	while (row && (result = sqlite3_step(row)) == SQLITE_ROW)
		if (!read_row(reader, table))
			return false;
	return result == SQLITE_DONE;
}

const char *tables_read(sqlite3 *database, int format, int64_t file_size, int64_t only_process, struct capture *capture)
{
	g_autoptr(GHashTable) processes = g_hash_table_new(g_int64_hash, g_int64_equal);
	g_autoptr(GHashTable) kinds = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) depths = array_new(sizeof(guint), NULL);
	struct reader reader = {
		capture, processes, kinds, depths, only_process, format, file_size * STEPS_FOR_A_BYTE, file_size * 4
	};
	const char *damaged = NULL;

	sqlite3_progress_handler(database, STEPS_AT_A_TIME, runs_too_long, &reader);
	for (size_t i = 0; i < G_N_ELEMENTS(tables) && !damaged; i++)
		if (!read_table(database, &reader, &tables[i]) || !reader.has_state)
			damaged = tables[i].name;
	sqlite3_progress_handler(database, 0, NULL, NULL);
	for (guint i = 0; i < capture->processes->len && !damaged; i++)
		if (!((struct process *)g_ptr_array_index(capture->processes, i))->markers->len)
			damaged = "markers";
	return damaged;
}
