#include "target/python_source.h"

#include <string.h>

#define BOM "\xef\xbb\xbf"
#define LONGEST_NAME 512
#define SPACES " \t\f"

struct scanner {
	const char *at;
	int line;
};

/* A def or a class whose body has not ended. */
struct scope {
	size_t indent;
	char *prefix; /* of the names inside */
};

static void advance(struct scanner *scanner)
{
	const char *at = scanner->at;

	scanner->at += *at == '\r' && at[1] == '\n' ? 2 : *at != '\0';
	scanner->line += *at == '\n' || *at == '\r';
}

static void skip_string(struct scanner *scanner)
{
	const char *quote = scanner->at;
	size_t length = quote[1] == *quote && quote[2] == *quote ? 3 : 1;

	for (scanner->at += length; *scanner->at && strncmp(scanner->at, quote, length) != 0; advance(scanner))
		if (*scanner->at == '\\')
			advance(scanner);
	scanner->at += *scanner->at ? length : 0;
}

/* Brackets, strings and backslashes carry a statement over the ends of lines. */
static void skip_statement(struct scanner *scanner)
{
	for (int depth = 0; *scanner->at;) {
		char c = *scanner->at;

		if (c == '#') {
			scanner->at += strcspn(scanner->at, "\r\n");
		} else if (c == '"' || c == '\'') {
			skip_string(scanner);
		} else {
			depth += (c == '(' || c == '[' || c == '{') - (c == ')' || c == ']' || c == '}');
			advance(scanner);
			if (c == '\\')
				advance(scanner);
			else if ((c == '\n' || c == '\r') && depth <= 0)
				return;
		}
	}
}

static bool take_word(struct scanner *scanner, const char *word)
{
	size_t spaces = g_str_has_prefix(scanner->at, word) ? strspn(scanner->at + strlen(word), SPACES) : 0;

	scanner->at += spaces ? strlen(word) + spaces : 0;
	return spaces;
}

static void scope_clear(void *scope)
{
	g_free(((struct scope *)scope)->prefix);
}

/* If the statement is a def or a class, opens its scope and returns its qualified name. */
static char *open_scope(struct scanner *scanner, GArray *scopes, size_t indent)
{
	take_word(scanner, "async");

	bool is_function = take_word(scanner, "def");

	if (!is_function && !take_word(scanner, "class"))
		return NULL;

	const char *prefix = scopes->len ? g_array_index(scopes, struct scope, scopes->len - 1).prefix : "";
	char *name = g_strdup_printf("%s%.*s", prefix, (int)strcspn(scanner->at, SPACES "(:\\\r\n"), scanner->at);

	/* Each name repeats its scope's, so a long one could fill the memory. */
	if (strlen(name) > LONGEST_NAME)
		g_strlcpy(name, "?", 2);
	g_array_append_val(scopes,
			   ((struct scope){ indent, g_strconcat(name, is_function ? ".<locals>." : ".", NULL) }));
	return name;
}

GHashTable *python_source_names(const char *source)
{
	GHashTable *names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_autoptr(GArray) scopes = array_new(sizeof(struct scope), scope_clear);
	struct scanner scanner = { source + (g_str_has_prefix(source, BOM) ? strlen(BOM) : 0), 1 };

	for (int first_line = 0; *scanner.at; skip_statement(&scanner)) {
		size_t indent = strspn(scanner.at, SPACES);

		scanner.at += indent;
		if (strchr("#\r\n", *scanner.at))
			continue;
		while (scopes->len && g_array_index(scopes, struct scope, scopes->len - 1).indent >= indent)
			g_array_set_size(scopes, scopes->len - 1);
		first_line = first_line ?: scanner.line;
		if (*scanner.at == '@')
			continue;

		char *name = open_scope(&scanner, scopes, indent);

		if (name)
			g_hash_table_insert(names, GINT_TO_POINTER(first_line), name);
		first_line = 0;
	}
	return names;
}
