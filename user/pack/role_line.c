#include "pack/role_line.h"

#include <string.h>

#include "pack/operand.h"

#define LONGEST_LABEL 32
#define MAX_KEYS 8

/* A key's place in a row is a field, or one of these. */
enum { KEY_LABEL = FIELDS };

struct key {
	const char *name;
	uint8_t field;
	const char *fallback; /* or REQUIRED, or NULL */
};

static const char REQUIRED[] = "";

/* clang-format off */
#define WHEN     { "when", FIELD_WHEN }
#define INSTANCE { "instance", FIELD_INSTANCE }
#define SUBJECT  { "instance", FIELD_INSTANCE, "arg1" }
#define LABEL    { "label", KEY_LABEL }
#define COUNT    { "count", FIELD_COUNT }
#define NUMBER   { "number", FIELD_NUMBER }
#define BLOCK    { "size", FIELD_SIZE, REQUIRED }, COUNT, { "pointer", FIELD_MADE, "result" }, INSTANCE, LABEL, WHEN

static const struct kind {
	const char *name;
	bool at_exit;
	struct key keys[MAX_KEYS];
} kinds[ROLE_KINDS] = {
	[ROLE_ALLOCATE] = { "allocate", true,  { BLOCK, NUMBER } },
	[ROLE_RESIZE]   = { "resize",   true,  { { "old", FIELD_GIVEN, "arg1" }, BLOCK } },
	[ROLE_FREE]     = { "free",     false, { { "pointer", FIELD_GIVEN, "arg1" }, INSTANCE, WHEN } },
	[ROLE_RESET]    = { "reset",    false, { INSTANCE, NUMBER, LABEL, WHEN } },
	[ROLE_NAME]     = { "name",     false, { SUBJECT, { "text", FIELD_TEXT }, NUMBER, LABEL, WHEN } },
	[ROLE_SELECT]   = { "select",   false, { SUBJECT, WHEN } },
	[ROLE_PUSH]     = { "push",     false, { SUBJECT, WHEN } },
	[ROLE_POP]      = { "pop",      false, { WHEN } },
	[ROLE_OP]       = { "op",       true,  { { "text", FIELD_TEXT, REQUIRED } } },
	[ROLE_MAKE]     = { "make",     true,  { { "handle", FIELD_MADE, "result" }, COUNT, { "holds", FIELD_GIVEN }, WHEN } },
	[ROLE_LEND]     = { "lend",     true,  { { "handle", FIELD_MADE, "result" }, COUNT, WHEN } },
	[ROLE_END]      = { "end",      false, { { "handle", FIELD_GIVEN, "arg1" }, WHEN } },
	[ROLE_CLOSE]    = { "close",    false, { { "handle", FIELD_GIVEN, "arg1" } } },
	[ROLE_USE]      = { "use",      false, { { "handle", FIELD_GIVEN, "arg1" }, COUNT } },
	[ROLE_INSIDE]   = { "inside" },
};
/* clang-format on */

GStrv role_line_words(const char *text)
{
	g_autofree char *spaced = g_strstrip(g_strdelimit(g_strdup(text), ",", ' '));

	return g_regex_split_simple("\\s+", spaced, G_REGEX_RAW, 0);
}

static bool find_kind(const char *name, struct row *row, GError **error)
{
	g_autoptr(GString) names = g_string_new(NULL);

	for (int kind = 0; kind < ROLE_KINDS; kind++) {
		if (kind != ROLE_INSIDE && (kind < ROLE_MAKE) != row->section->is_pool)
			continue;
		row->role.kind = kind;
		if (!g_ascii_strcasecmp(name, kinds[kind].name))
			return true;
		g_string_append_printf(names, "%s%s",
				       !names->len	   ? "" :
				       kind == ROLE_INSIDE ? " or " :
							     ", ",
				       kinds[kind].name);
	}
	return fail(error, "a %s has no role '%s': use %s", row->section->is_pool ? "pool" : "handle", name,
		    names->str);
}

static const struct key *find_key(const struct kind *kind, const char *name, GError **error)
{
	g_autoptr(GString) names = g_string_new(NULL);

	for (const struct key *key = kind->keys; key < kind->keys + MAX_KEYS && key->name; key++) {
		if (!g_ascii_strcasecmp(name, key->name))
			return key;
		g_string_append_printf(names, " %s=", key->name);
	}
	set_error(error, "`%s` has no '%s=': it takes%s", kind->name, name, names->len ? names->str : " none");
	return NULL;
}

static bool set_key(struct row *row, const struct key *key, const char *value, GError **error)
{
	struct role *role = &row->role;

	if (key->field == KEY_LABEL) {
		row->label = g_intern_string(value);
		return (*value && strlen(value) <= LONGEST_LABEL) ||
		       fail(error, "a label has 1 to %d characters", LONGEST_LABEL);
	}
	if (key->field == FIELD_INSTANCE && !key->fallback && !g_ascii_strcasecmp(value, "current"))
		return row->by_current = true;
	if (key->field == FIELD_WHEN)
		return condition_parse(value, role, error);

	struct operand *operand = &role->fields[key->field];
	const char **name = role->kind == ROLE_OP ? &row->getter : NULL;

	if (role->kind == ROLE_MAKE && key->field == FIELD_GIVEN)
		name = &row->held;
	if (!operand_parse(value, operand, name, error))
		return false;
	if (name == &row->held && !row->held)
		return fail(error, "`holds` needs the type too: write holds=TYPE(%s)", value);

	bool is_read_at_entry =
		key->field == FIELD_GIVEN || role->kind == ROLE_USE || role->kind == ROLE_OP || role->kind == ROLE_FREE;

	return !is_read_at_entry || operand->source != OPERAND_RESULT ||
	       fail(error, "%s= is read as the call begins, when there is no result: name an argument", key->name);
}

/* `pairs` has a key, its value, and so on. */
static bool set_keys(struct row *row, char **pairs, GError **error)
{
	const struct kind *kind = &kinds[row->role.kind];
	bool is_set[MAX_KEYS] = { false };

	for (; *pairs; pairs += pairs[1] ? 2 : 1) {
		const struct key *key = find_key(kind, *pairs, error);

		if (!key)
			return false;
		if (is_set[key - kind->keys])
			return fail(error, "%s= is there twice: keep one", key->name);
		is_set[key - kind->keys] = true;
		if (!set_key(row, key, pairs[1] ? g_strstrip(pairs[1]) : "", error))
			return false;
	}
	for (int i = 0; i < MAX_KEYS; i++) {
		const struct key *key = &kind->keys[i];

		if (!is_set[i] && key->fallback == REQUIRED)
			return fail(error, "`%s` needs %s=, such as %s=arg2", kind->name, key->name, key->name);
		if (!is_set[i] && key->fallback)
			set_key(row, key, key->fallback, NULL);
	}
	return true;
}

static bool finish_role(struct role *role, GError **error)
{
	const struct operand *fields = role->fields;
	const struct operand *handle = &fields[role->kind == ROLE_USE ? FIELD_GIVEN : FIELD_MADE];
	bool may_hand_out = role->kind == ROLE_NAME || role->kind == ROLE_SELECT || role->kind == ROLE_PUSH;

	role->at_exit = kinds[role->kind].at_exit || (may_hand_out && fields[FIELD_INSTANCE].loads);
	for (int field = 0; field < FIELDS; field++)
		role->at_exit |=
			fields[field].source == OPERAND_RESULT || (field == FIELD_WHEN && fields[field].source);
	if (role->kind >= ROLE_MAKE && fields[FIELD_COUNT].source && !handle->loads)
		return fail(error, "count= needs an array of handles: write handle=*argN");
	return role->kind != ROLE_NAME || !fields[FIELD_TEXT].source != !fields[FIELD_NUMBER].source ||
	       fail(error, "`name` needs either text= or number=");
}

static bool check_functions(char **words, GError **error)
{
	for (char **word = words + 1; *word; word++)
		if (!g_regex_match_simple("^[\\w$~]+(::[\\w$~]+)*\\??$", *word, G_REGEX_RAW, 0))
			return fail(error,
				    "'%s' is not a function's name: write it as nm or nm -C does, less its "
				    "parameters, and fields as KEY=VALUE",
				    *word);
	return words[1] || fail(error, "`%s` names no function: write %s FUNCTION", words[0], words[0]);
}

GStrv role_line_parse(const char *text, struct row *row, GError **error)
{
	g_auto(GStrv) parts = g_regex_split_simple("[\\s,]+(\\w+)\\s*=(?!=)", text, G_REGEX_RAW, 0);
	g_auto(GStrv) words = role_line_words(parts[0] ?: "");

	if (!find_kind(words[0] ?: "", row, error) || !check_functions(words, error) ||
	    !set_keys(row, parts + 1, error) || !finish_role(&row->role, error))
		return NULL;
	return g_strdupv(words + 1);
}
