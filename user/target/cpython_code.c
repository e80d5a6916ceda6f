#include "target/cpython_code.h"

#include <string.h>

#define NO_LINE (-128)
#define CODE_UNIT 2
#define ENTRY_START 0x80
#define VARINT_MORE 0x40

/* The kinds of entry in LINES_WITH_COLUMNS. Those below the first stay on their line. */
enum { ENTRY_LINE_PLUS_0 = 10, ENTRY_NO_COLUMNS = 13, ENTRY_LONG = 14, ENTRY_NO_LINE = 15 };

char *cpython_string(const uint8_t *characters, size_t size, unsigned width)
{
	GString *text = g_string_new(NULL);

	for (size_t at = 0; width && width <= sizeof(gunichar) && at + width <= size; at += width) {
		gunichar character = 0;

		memcpy(&character, characters + at, width);
		if (character >= 0xdc80 && character <= 0xdcff)
			g_string_append_c(text, (char)character);
		else
			g_string_append_unichar(text, character);
	}
	return g_string_free(text, false);
}

/* Pairs of the distance to the next change of line, and that change. */
static int64_t line_by_start(const struct line_table *table, int32_t offset)
{
	int64_t line = table->first_line, start = 0;

	for (size_t at = 0; at + 1 < table->size && (start += table->bytes[at]) <= offset; at += 2)
		line += (int8_t)table->bytes[at + 1];
	return line;
}

/* Pairs of a stretch's length, and the change of line that it begins with. */
static int64_t line_by_length(const struct line_table *table, int32_t offset)
{
	int64_t line = table->first_line, end = 0;

	for (size_t at = 0; at + 1 < table->size; at += 2) {
		int8_t change = (int8_t)table->bytes[at + 1];

		line += change == NO_LINE ? 0 : change;
		end += table->bytes[at];
		if (offset < end)
			return change == NO_LINE ? 0 : line;
	}
	return 0;
}

/* Six bits to a byte, lowest first, and the very lowest is the sign. */
static int64_t signed_varint(const struct line_table *table, size_t at)
{
	int64_t value = 0;

	for (int shift = 0; at < table->size && shift < 36; shift += 6) {
		value |= (int64_t)(table->bytes[at] % VARINT_MORE) << shift;
		if (!(table->bytes[at++] & VARINT_MORE))
			break;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

/* Only an entry's first byte has the high bit. It holds the kind, and the length less one. */
static int64_t line_with_columns(const struct line_table *table, int32_t offset)
{
	int64_t line = table->first_line, end = 0;

	for (size_t at = 0; at < table->size; at++) {
		int kind = table->bytes[at] >> 3 & 15;

		if (!(table->bytes[at] & ENTRY_START))
			continue;
		if (kind == ENTRY_NO_COLUMNS || kind == ENTRY_LONG)
			line += signed_varint(table, at + 1);
		else if (kind >= ENTRY_LINE_PLUS_0 && kind != ENTRY_NO_LINE)
			line += kind - ENTRY_LINE_PLUS_0;
		end += (int64_t)((table->bytes[at] & 7) + 1) * CODE_UNIT;
		if (offset < end)
			return kind == ENTRY_NO_LINE ? 0 : line;
	}
	return 0;
}

int cpython_line(const struct line_table *table, int32_t offset)
{
	static int64_t (*const readers[])(const struct line_table *, int32_t) = {
		[LINES_BY_START] = line_by_start,
		[LINES_BY_LENGTH] = line_by_length,
		[LINES_WITH_COLUMNS] = line_with_columns,
	};
	int64_t line = offset < 0 ? table->first_line : readers[table->format](table, offset);

	return line > 0 && line <= G_MAXINT ? (int)line : 0;
}
