/* The input is edits to the rows of a capture, since SQLite's own format is not ours to fuzz. Each report is made. */
#include <string.h>

#include "fuzz.h"
#include "report/history.h"
#include "report/judgement.h"
#include "store/schema.h"

struct edit {
	uint8_t table, row, column, action, value;
};

/* clang-format off */
static const char *const values[] = {
	"NULL", "0", "1", "2", "3", "4", "5", "-1", "$ + 1", "$ - 1", "-$", "$ * 1000", "1048576", "4294967296",
	"9223372036854775807", "-9223372036854775808", "''", "x'ff1b3c'", "'heap'", "'mmap'", "'tensor'", "'cpu'", "'a:b'",
	"'thread'", "'python'", "'interpreter'", "'tests'", "'env'", "'timer'", "'t (setup)'", "'t (call)'",
	"'t (teardown)'", "'no test'", "'main'", "'<module>'", "'<string>'", "'/bin/x'", "'/a/_pytest/b.py'",
	"'/heapdelta/_a.py'", "'joined-late'", "'handles-late'",
};
/* clang-format on */

static char *nth_text(sqlite3 *database, const char *query, guint index)
{
	g_autoptr(sqlite3_stmt) row = NULL;
	g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(g_free);

	sqlite3_prepare_v2(database, query, -1, &row, NULL);
	while (sqlite3_step(row) == SQLITE_ROW)
		g_ptr_array_add(all, g_strdup((const char *)sqlite3_column_text(row, 0)));
	return g_ptr_array_steal_index(all, index % all->len);
}

/* Changes a row, adds a changed copy of it, or deletes it. */
static void apply(sqlite3 *database, const struct edit *edit)
{
	g_autofree char *table = nth_text(database, "SELECT name FROM sqlite_schema WHERE type = 'table'", edit->table);
	g_autofree char *columns = g_strdup_printf("SELECT name FROM pragma_table_info('%s')", table);
	g_autofree char *column = nth_text(database, columns, edit->column);
	g_autoptr(GString) value = g_string_new(values[edit->value % G_N_ELEMENTS(values)]);

	g_string_replace(value, "$", column, 0);

	g_autofree char *sql = g_strdup_printf(
		"DROP TABLE IF EXISTS temp.rows; CREATE TEMP TABLE rows AS SELECT * FROM %1$s; DELETE FROM %1$s;"
		"INSERT INTO rows SELECT * FROM rows WHERE rowid = %2$d AND %3$d = 1;"
		"DELETE FROM rows WHERE rowid = %2$d AND %3$d = 2; UPDATE rows SET %4$s = %5$s WHERE rowid = %2$d OR %3$d = 3;"
		"INSERT OR IGNORE INTO %1$s SELECT * FROM rows",
		table, edit->row % 16 + 1, edit->action % 8, column, value->str);

	sqlite3_exec(database, sql, NULL, NULL, NULL);
}

static int edited_capture(const struct edit *edits, size_t count)
{
	g_autofree char *fixture = NULL;
	g_autoptr(sqlite3) database = NULL;
	sqlite3_int64 size;

	g_assert(
		g_file_get_contents("tests/captures/format-" G_STRINGIFY(CAPTURE_FORMAT) ".sql", &fixture, NULL, NULL));
	sqlite3_open(":memory:", &database);
	sqlite3_exec(database, "PRAGMA temp_store = MEMORY; PRAGMA page_size = 512", NULL, NULL, NULL);
	sqlite3_exec(database, fixture, NULL, NULL, NULL);
	for (size_t i = 0; i < count; i++)
		apply(database, &edits[i]);

	void *bytes = sqlite3_serialize(database, "main", &size, 0);
	int fd = file_with(bytes, size);

	sqlite3_free(bytes);
	return fd;
}

static void write_all(const struct report *report, FILE *out)
{
	report_format *const reports[] = { report_text, report_json, report_html, report_folded };
	judgement_format *const judgements[] = { judgement_text, judgement_json, judgement_junit, judgement_markdown,
						 judgement_suppressions };
	history_format *const histories[] = { history_text, history_json };
	g_autoptr(rules) rules = rules_create();
	g_autoptr(GPtrArray) digests = g_ptr_array_new_with_free_func((GDestroyNotify)digest_destroy);

	memset(rules->limits, 0, sizeof(rules->limits));
	g_ptr_array_add(digests, digest_create("c.db", report->capture, report->windows));

	g_autoptr(verdict) verdict = verdict_reach(report->capture, report->windows, report->selection, rules, NULL);
	g_autoptr(recurrences) found = recurrences_find(digests, 0);

	g_assert(report->capture->complete || verdict_status(verdict));
	for (size_t i = 0; i < G_N_ELEMENTS(reports); i++)
		reports[i](report, out);
	for (size_t i = 0; i < G_N_ELEMENTS(judgements); i++)
		judgements[i](&(struct judgement){ report, verdict }, out);
	for (size_t i = 0; i < G_N_ELEMENTS(histories); i++)
		histories[i](found, report->selection, out);
	report_pprof(report, out);
	baseline_destroy(baseline_create(report->capture, report->windows, report->selection, rules));
}

void fuzz_capture(const uint8_t *data, size_t size)
{
	static FILE *out;
	g_autoptr(GArray) suppressions = suppressions_new();
	struct selection selection = { .suppressions = suppressions, .top = size % 2 ? 0 : TOP_DEFAULT };
	struct capture_files files = { edited_capture((const struct edit *)data, MIN(size / sizeof(struct edit), 32)),
				       -1 };

	families_parse(size % 3 ? "" : "tensor", &selection.families, NULL);

	g_autoptr(report) report = report_select(capture_read_files(files, "c.db", 0, NULL), &selection, NULL);

	out = out ?: fopen("/dev/null", "we");
	if (report)
		write_all(report, out);
}
