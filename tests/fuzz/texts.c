#include <string.h>

#include "analysis/suppressions.h"
#include "base/lines.h"
#include "base/text.h"
#include "base/units.h"
#include "binary/perf_map.h"
#include "cli/rules_file.h"
#include "fuzz.h"
#include "pack/pack_file.h"
#include "report/frame_text.h"
#include "target/cpython_code.h"
#include "target/python_source.h"

static char *text_of(const uint8_t *data, size_t size)
{
	return g_strndup((const char *)data ?: "", size);
}

void fuzz_python_lines(const uint8_t *data, size_t size)
{
	static const int32_t offsets[] = { -1, 0, 2, 30, 1000, INT32_MAX };

	for (enum line_format format = 0; format <= LINES_WITH_COLUMNS; format++)
		for (size_t i = 0; i < G_N_ELEMENTS(offsets); i++)
			g_assert(cpython_line(&(struct line_table){ data, size, format, i % 2 ? 1 : INT32_MAX },
					      offsets[i]) >= 0);
	for (unsigned width = 0; width <= PY_STATE_WIDTH_MASK; width++)
		g_free(cpython_string(data, size, width));
}

void fuzz_python_source(const uint8_t *data, size_t size)
{
	g_autofree char *source = text_of(data, size);
	g_autoptr(GHashTable) names = python_source_names(source);

	g_assert(g_hash_table_size(names) <= size / strlen("def "));
}

void fuzz_perf_map(const uint8_t *data, size_t size)
{
	g_autoptr(GArray) questions = perf_map_questions_new();

	for (uint64_t address = 1; address; address <<= 4)
		g_array_append_val(questions, ((struct perf_map_question){ address }));
	perf_map_answer(file_with(data, size), questions);
	array_for_each(struct perf_map_question, question, questions)
		g_assert(!question->name || (*question->name && !question->disputed));
}

void fuzz_pack(const uint8_t *data, size_t size)
{
	g_autofree char *text = text_of(data, size);
	g_autoptr(GArray) lines = lines_split(text, "x.pack");
	g_autoptr(packs) packs = packs_create();
	g_autoptr(GError) error = NULL;

	if (!pack_file_add(packs, "x.pack", lines, &error)) {
		g_assert(g_str_has_prefix(error->message, "x.pack"));
		return;
	}
	packs_circles(packs, "/lib/libpool.so");
	array_for_each(struct row, row, packs->rows)
		for (int field = 0; field < FIELDS; field++)
			g_assert(*row->function && row->role.fields[field].source <= OPERAND_RESULT);
}

void fuzz_suppressions(const uint8_t *data, size_t size)
{
	g_autoptr(GArray) suppressions = suppressions_new();
	g_autoptr(GError) error = NULL;

	g_assert(suppressions_read(suppressions, path_with(data, size), &error) == !error);
	/* A pattern without an anchor matches its own text. */
	array_for_each(struct suppression, line, suppressions)
		g_assert(glob_matches(line->glob, strchr(line->text, ':') + 1) || strpbrk(line->text, "^$"));
}

void fuzz_rules(const uint8_t *data, size_t size)
{
	g_autofree char *text = g_ascii_strdown((const char *)data ?: "", (gssize)size);
	g_auto(view_options) view = { .selection.suppressions = suppressions_new() };
	g_auto(gate) gate = { .rules = rules_create() };
	g_autoptr(GError) error = NULL;

	if (strstr(text, "suppress")) /* it would read whichever file follows */
		return;
	g_assert(rules_file_read(path_with(data, size), &gate, &view, &error) == !error);
	for (int rule = 0; rule < RULES; rule++)
		g_assert(rules_limit(gate.rules, rule, "t.py::test") >= NO_LIMIT);
}

void fuzz_sizes(const uint8_t *data, size_t size)
{
	bool (*const parsers[])(const char *, int64_t *, GError **) = { parse_size, parse_time, parse_count };
	g_autofree char *text = text_of(data, size);
	g_autofree char *shouted = g_ascii_strup(text, -1);
	g_autofree char *spaced = g_strconcat(" ", shouted, "\r\n", NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(parsers); i++) {
		int64_t value = 0, again = 0;

		g_assert(parsers[i](text, &value, NULL) == parsers[i](spaced, &again, NULL));
		g_assert(value == again && value >= 0 && *grouped(value));
	}
}

void fuzz_printable(const uint8_t *data, size_t size)
{
	g_autofree char *text = text_of(data, size);
	g_autofree char *name = frame_text(&(struct frame){ text, text, text, .line = 1 });
	g_autofree char *safe = printable_markup(name);

	g_assert(g_utf8_validate(safe, -1, NULL) && !strpbrk(safe, "<>\"\033\r\n"));
}
