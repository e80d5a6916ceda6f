#include "cli/rules_file.h"

#include <string.h>

#include "base/lines.h"
#include "base/units.h"

/* The dashes of an option, quotes and a comment at the end are all allowed. */
#define SETTING "^-*([A-Za-z][\\w-]*)\\s*(?:[=:]\\s*)?(?|\"([^\"]*)\"|'([^']*)'|(.*?))(?:(?<=\\s)#.*|\\s+#.*)?$"
#define SECTION "^\\[\\s*(\\S.*?)\\s*\\](?:\\s+#[^\\]]*)?$"

struct reader {
	struct gate *gate;
	struct view_options *view;
	char *folder;
	GHashTable *seen; /* the names, in this section */
	char *section;	  /* its pattern, or NULL before the first */
	const char *place;
};

/* Paths start at the file's folder. */
static char *path_of(const struct reader *reader, const char *value)
{
	return g_path_is_absolute(value) ? g_strdup(value) : g_build_filename(reader->folder, value, NULL);
}

static void set_if_open(char **option, const char *value)
{
	*option = *option ?: g_strdup(value);
}

static bool set_warmup(struct reader *reader, const char *value, GError **error)
{
	return parse_count(value, &reader->view->selection.warmup, error);
}

static bool set_rounds(struct reader *reader, const char *value, GError **error)
{
	set_if_open(&reader->view->selection.rounds, value);
	return true;
}

static bool set_family(struct reader *reader, const char *value, GError **error)
{
	set_if_open(&reader->view->families, value);
	return families_parse(value, &(struct families){ 0 }, error);
}

static bool set_baseline(struct reader *reader, const char *value, GError **error)
{
	g_autofree char *path = path_of(reader, value);

	set_if_open(&reader->gate->baseline_path, path);
	return true;
}

static bool add_own(struct reader *reader, const char *value, GError **error)
{
	g_autoptr(GStrvBuilder) globs = g_strv_builder_new();
	g_auto(GStrv) earlier = reader->view->selection.own;

	if (earlier)
		g_strv_builder_addv(globs, (const char **)earlier);
	g_strv_builder_add(globs, value);
	reader->view->selection.own = g_strv_builder_end(globs);
	return true;
}

static bool add_suppressions(struct reader *reader, const char *value, GError **error)
{
	g_autofree char *path = path_of(reader, value);

	reader->view->named_files = g_slist_prepend(reader->view->named_files, g_strdup(path));
	return suppressions_read(reader->view->selection.suppressions, path, error);
}

static const struct setting {
	const char *name;
	bool (*apply)(struct reader *reader, const char *value, GError **error);
	bool repeats;
} settings[] = {
	{ "warmup", set_warmup },     { "rounds", set_rounds }, { "family", set_family },
	{ "baseline", set_baseline }, { "own", add_own, true }, { "suppress", add_suppressions, true },
};

static bool set_flag(int64_t *limit, const char *value, GError **error)
{
	g_autofree char *word = g_ascii_strdown(value, -1);

	if (g_strv_contains((const char *const[]){ "", "true", "yes", "on", "1", NULL }, word))
		*limit = 0;
	else if (!g_strv_contains((const char *const[]){ "false", "no", "off", "0", NULL }, word))
		return fail(error, "'%s' is not true or false: the rule's name alone turns it on", value);
	return true;
}

static bool set_rule(struct reader *reader, enum rule rule, const char *value, GError **error)
{
	struct rules *rules = reader->gate->rules;
	int64_t limit;

	if (!rule_kinds[rule].placeholder)
		return set_flag(&rules->limits[rule], value, error);
	if (!rule_parse_limit(rule, value, &limit, error))
		return false;
	if (reader->section)
		g_array_append_val(rules->test_limits, ((struct test_limit){ pattern_to_glob(reader->section),
									     g_strdup(reader->place), limit }));
	else
		rules->limits[rule] = limit;
	return true;
}

static bool apply(struct reader *reader, const char *name, const char *value, GError **error)
{
	const struct setting *setting = NULL;
	int rule = 0;

	while (rule < RULES && strcmp(name, rule_kinds[rule].name) != 0)
		rule++;
	for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
		setting = strcmp(name, settings[i].name) == 0 ? &settings[i] : setting;
	if (!setting && rule == RULES)
		return fail(error, "there is no rule or setting '%s': `heapdelta check --help` lists them", name);
	if (reader->section && rule != RULE_TEST_LEAK)
		return fail(error, "%s is not for single tests: move it above the first [section]", name);
	if (!g_hash_table_add(reader->seen, g_strdup(name)) && !(setting && setting->repeats))
		return fail(error, "%s is given twice: remove one", name);
	if (setting && !*value)
		return fail(error, "%s has no value: write it as `%s = VALUE`", name, name);
	return setting ? setting->apply(reader, value, error) : set_rule(reader, rule, value, error);
}

static bool read_line(struct reader *reader, const char *text, GError **error)
{
	g_autoptr(GRegex) form = g_regex_new(*text == '[' ? SECTION : SETTING, G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;

	if (*text == ';')
		return true;
	if (!g_regex_match(form, text, 0, &match))
		return fail(error, "'%.100s' is neither `name = value` nor `[pattern of tests]`", text);

	g_autofree char *first = g_match_info_fetch(match, 1);

	if (*text == '[') {
		g_free(reader->section);
		reader->section = g_steal_pointer(&first);
		g_hash_table_remove_all(reader->seen);
		return true;
	}

	g_autofree char *name = g_strdelimit(g_ascii_strdown(first, -1), "_", '-');
	g_autofree char *value = g_match_info_fetch(match, 2);

	return apply(reader, name, g_strstrip(value), error);
}

bool rules_file_read(const char *path, struct gate *gate, struct view_options *view, GError **error)
{
	g_autoptr(GArray) lines = lines_read(path, error);
	g_autofree char *folder = g_path_get_dirname(path);
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct reader reader = { gate, view, folder, seen };
	bool is_sound = lines;

	for (guint i = 0; is_sound && i < lines->len; i++) {
		reader.place = g_array_index(lines, struct line, i).place;
		is_sound = read_line(&reader, g_array_index(lines, struct line, i).text, error);
		if (!is_sound)
			g_prefix_error(error, "%s: ", reader.place);
	}
	g_free(reader.section);
	return is_sound;
}
