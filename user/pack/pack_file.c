#include "pack/pack_file.h"

#include <string.h>

#include "model/process.h"
#include "pack/role_line.h"

#define LONGEST_NAME 64
#define MAX_SECTIONS 256

struct reader {
	struct packs *packs;
	struct section *section;
	const struct line *line;
	uint32_t files;
	int group;	    /* of this pack's handles, or -1 */
	GHashTable *places; /* of its sections */
};

static bool is_reserved(const char *name, bool is_pool)
{
	if (is_pool)
		return !g_ascii_strcasecmp(name, "heap") || !g_ascii_strcasecmp(name, "mmap");
	return !g_ascii_strcasecmp(name, THREAD_TYPE);
}

static struct section *add_section(struct reader *reader, const char *name, bool is_pool)
{
	g_autofree char *spelt = is_pool ? g_ascii_strdown(name, -1) : g_strdup(name);
	struct section *section = g_new0(struct section, 1);

	section->name = g_intern_string(spelt);
	section->is_pool = is_pool;
	section->id = reader->packs->sections->len;
	if (!is_pool && reader->group < 0)
		reader->group = section->id;
	section->group = is_pool ? section->id : reader->group;
	g_ptr_array_add(reader->packs->sections, section);
	return section;
}

static bool read_heading(struct reader *reader, const char *text, GError **error)
{
	g_auto(GStrv) parts = g_regex_split_simple("^\\[\\s*(pool|handle)\\s+([a-z_]\\w*)\\s*\\]$", text,
						   G_REGEX_CASELESS | G_REGEX_RAW, 0);

	if (g_strv_length(parts) < 3 || strlen(parts[2]) > LONGEST_NAME || !g_str_is_ascii(parts[2]))
		return fail(error, "write [pool NAME] or [handle TYPE], with up to %d letters, digits and _",
			    LONGEST_NAME);

	bool is_pool = g_ascii_tolower(*parts[1]) == 'p';

	if (is_reserved(parts[2], is_pool))
		return fail(error, "heapdelta has a '%s' of its own: choose another name", parts[2]);
	reader->section = packs_section(reader->packs, parts[2], is_pool);
	if (!reader->section && reader->packs->sections->len == MAX_SECTIONS)
		return fail(error, "the packs have more than %d pools and types: leave some out", MAX_SECTIONS);
	reader->section = reader->section ?: add_section(reader, parts[2], is_pool);
	g_hash_table_insert(reader->places, reader->section, reader->line->place);
	return true;
}

static bool add_circle(struct reader *reader, char **globs, uint32_t *circles, GError **error)
{
	GPtrArray *all = reader->packs->circles;
	guint index;

	if (!*globs)
		return fail(error, "no file is named: add a glob, such as libpool.so*");
	if (!g_ptr_array_find_with_equal_func(all, globs, (GEqualFunc)g_strv_equal, &index)) {
		if (all->len == MAX_CIRCLES)
			return fail(error, "the packs have more than %d lists of files: join some", MAX_CIRCLES);
		index = all->len;
		g_ptr_array_add(all, g_strdupv(globs));
	}
	*circles |= 1u << index;
	return true;
}

static bool add_rows(struct reader *reader, const char *text, GError **error)
{
	struct section *section = reader->section;
	struct row row = { .section = section, .files = reader->files, .place = g_intern_string(reader->line->place) };
	g_auto(GStrv) functions = role_line_parse(text, &row, error);

	if (!functions)
		return false;
	for (char **function = functions; *function; function++) {
		if (reader->packs->rows->len == MAX_ROWS)
			return fail(error, "the packs name more than %d functions: leave some out", MAX_ROWS);
		row.is_optional = g_str_has_suffix(*function, "?");
		(*function)[strlen(*function) - row.is_optional] = '\0';
		row.function = g_intern_string(*function);
		g_array_append_val(reader->packs->rows, row);
	}
	section->kinds |= 1u << row.role.kind;
	if (row.role.kind == ROLE_END && !section->ender)
		section->ender = g_intern_string(functions[0]);
	if (row.role.kind == ROLE_CLOSE && !section->closer)
		section->closer = g_intern_string(functions[0]);
	return true;
}

static bool read_line(struct reader *reader, GError **error)
{
	g_auto(GStrv) halves = g_regex_split_simple("\\s+#", reader->line->text, G_REGEX_RAW, 0);
	g_auto(GStrv) words = role_line_words(halves[0]);
	struct section *section = reader->section;
	const char *first = words[0] ?: "";
	bool is_of_handles = section && !section->is_pool;

	if (*first == '[')
		return read_heading(reader, halves[0], error);
	if (!g_ascii_strcasecmp(first, "files"))
		return section ? fail(error, "`files` holds for the whole pack: move it above the first [section]") :
				 add_circle(reader, words + 1, &reader->files, error);
	if (!section)
		return fail(error, "this line belongs to no pool or handle: put [pool NAME] or [handle TYPE] above it");
	if (is_of_handles && !g_ascii_strcasecmp(first, "internal"))
		return add_circle(reader, words + 1, &section->internal, error);
	if (is_of_handles && !g_ascii_strcasecmp(first, "unchecked"))
		return add_circle(reader, words + 1, &section->unchecked, error);
	if (is_of_handles && !g_ascii_strcasecmp(first, "counted"))
		return (section->is_counted = !words[1]) ||
		       fail(error, "`counted` takes nothing: leave it alone on its line");
	return add_rows(reader, halves[0], error);
}

/* With only one half, all would seem to leak, or nothing. */
static const char *missing_role(const struct section *section)
{
	uint32_t makes = 1u << ROLE_ALLOCATE | 1u << ROLE_RESIZE | 1u << ROLE_MAKE;
	uint32_t ends = 1u << ROLE_FREE | 1u << ROLE_RESIZE | 1u << ROLE_RESET | 1u << ROLE_END;

	if (!(section->kinds & makes))
		return section->is_pool ? "allocate" : "make";
	if (!(section->kinds & ends))
		return section->is_pool ? "free" : "end";
	return NULL;
}

static bool check_whole(const struct reader *reader, const char *path, GError **error)
{
	for (guint i = 0; i < reader->packs->sections->len; i++) {
		const struct section *section = g_ptr_array_index(reader->packs->sections, i);

		if (missing_role(section))
			return fail(error, "%s: %s has no `%s` line: add one",
				    (char *)g_hash_table_lookup(reader->places, section), section->name,
				    missing_role(section));
	}
	array_for_each(struct row, row, reader->packs->rows) {
		const struct section *held = row->held ? packs_section(reader->packs, row->held, false) : NULL;

		if (row->held && !held)
			return fail(error, "%s: there is no [handle %s] to hold: add it, or check the name", row->place,
				    row->held);
		row->held = held ? held->name : NULL;
	}
	return reader->section || fail(error, "%s declares nothing: add a [pool NAME] or a [handle TYPE]", path);
}

bool pack_file_add(struct packs *packs, const char *path, const GArray *lines, GError **error)
{
	g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
	struct reader reader = { packs, .group = -1, .places = places };

	array_for_each(struct line, line, lines) {
		reader.line = line;
		if (!read_line(&reader, error)) {
			g_prefix_error(error, "%s: ", line->place);
			return false;
		}
	}
	return check_whole(&reader, path, error);
}
