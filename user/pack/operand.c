#include "pack/operand.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define MAX_GROUPS 7

/* The groups, from 1, or NULL if the text does not match. A group that took no part is empty. */
static GStrv match(const char *pattern, const char *text)
{
	g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_RAW | G_REGEX_EXTENDED, 0, NULL);
	g_autoptr(GMatchInfo) found = NULL;

	if (!g_regex_match(regex, text, 0, &found))
		return NULL;

	GStrv groups = g_new0(char *, MAX_GROUPS + 1);

	for (int i = 0; i < MAX_GROUPS; i++)
		groups[i] = g_match_info_fetch(found, i) ?: g_strdup("");
	return groups;
}

/* Decimal, or hexadecimal after 0x. */
static uint64_t number(const char *digits)
{
	return g_ascii_strtoull(digits, NULL, strpbrk(digits, "xX") ? 16 : 10);
}

bool operand_parse(const char *text, struct operand *operand, const char **name, GError **error)
{
	g_auto(GStrv) call = name ? match("^ (\\w+) \\s* \\( \\s* (.*?) \\s* \\) $", text) : NULL;
	g_auto(GStrv) parts = match("^ (\\*)? \\s* (?(1) (\\()? ) \\s* (?: arg \\s* (\\d{1,9}) | (result) ) \\s*"
				    "(?(2) (?: \\+ \\s* (\\d{1,9} | 0x[\\da-f]{1,7}) \\s* )? \\) ) \\s* (: \\s* 32)? $",
				    call ? call[2] : text);

	if (!parts)
		return fail(error, "'%s' is no value: write argN, result, *argN or *(argN+OFFSET), with :32 for an int",
			    text);
	if (*parts[3] && (number(parts[3]) < 1 || number(parts[3]) > MAX_PACK_ARGUMENTS))
		return fail(error, "there is no arg%s: they count from arg1 to arg%d", parts[3], MAX_PACK_ARGUMENTS);
	if (call)
		*name = g_intern_string(call[1]);
	*operand = (struct operand){ .source = *parts[4] ? OPERAND_RESULT : number(parts[3]),
				     .loads = *parts[1] != '\0',
				     .narrow = *parts[6] != '\0',
				     .offset = number(parts[5]) };
	return true;
}

bool condition_parse(const char *text, struct role *role, GError **error)
{
	g_auto(GStrv) parts = match("^ (.*?) \\s* (== | != | < | >=) \\s* (-?) (\\d{1,18} | 0x[\\da-f]{1,16}) $", text);
	struct operand *operand = &role->fields[FIELD_WHEN];

	if (!parts)
		return fail(error, "'%s' is no condition: write one such as result:32==0, with ==, !=, < or >=", text);
	if (!operand_parse(parts[1], operand, NULL, error))
		return false;

	uint64_t all = operand->narrow ? UINT32_MAX : UINT64_MAX, sign = all / 2 + 1;
	uint64_t value = (*parts[3] ? -number(parts[4]) : number(parts[4])) & all;
	/* The values for which it holds run upwards, with wrapping, from the first to before the second. */
	uint64_t first = *parts[2] == '!' ? value + 1 : *parts[2] == '<' ? sign : value;
	uint64_t past = *parts[2] == '=' ? value + 1 : *parts[2] == '>' ? sign : value;

	role->least = first & all;
	role->spread = (past - first - 1) & all;
	return true;
}
