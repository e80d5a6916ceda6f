#include "base/units.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>

struct unit {
	const char *names;
	double scale;
};

static const struct unit size_units[] = {
	{ ",b,byte,bytes", 1 }, { "k,ki,kib", 0x1p10 },
	{ "m,mi,mib", 0x1p20 }, { "g,gi,gib", 0x1p30 },
	{ "t,ti,tib", 0x1p40 }, { "kb", 1e3 },
	{ "mb", 1e6 },		{ "gb", 1e9 },
	{ "tb", 1e12 },		{ NULL, 0 },
};

static const struct unit time_units[] = {
	{ "us", 1e3 },
	{ "ms,msec", 1e6 },
	{ ",s,sec,secs,second,seconds", 1e9 },
	{ "m,min,mins,minute,minutes", 60e9 },
	{ "h,hr,hour,hours", 3600e9 },
	{ "d,day,days", 86400e9 },
	{ NULL, 0 },
};

static bool parse_quantity(const char *text, const struct unit *units, int64_t *result)
{
	g_autofree char *lower = g_strstrip(g_ascii_strdown(text, -1));
	size_t length = strspn(lower, "0123456789.");
	g_autofree char *digits = g_strndup(lower, length);
	const char *suffix = g_strchug(lower + length);
	char *end;
	double number = g_ascii_strtod(digits, &end);

	if (end == digits || *end)
		return false;
	for (const struct unit *unit = units; unit->names; unit++) {
		g_auto(GStrv) names = g_strsplit(unit->names, ",", -1);

		if (g_strv_contains((const char *const *)names, suffix) && number * unit->scale < 0x1p62) {
			*result = (int64_t)(number * unit->scale + 0.5); /* NOLINT: never negative */
			return true;
		}
	}
	return false;
}

bool parse_size(const char *text, int64_t *bytes, GError **error)
{
	return parse_quantity(text, size_units, bytes) ||
	       fail(error, "'%s' is not a size: write it like 4096, 64k, 1.5MiB or 10MB", text);
}

bool parse_count(const char *text, int64_t *count, GError **error)
{
	g_autofree char *digits = g_strstrip(g_strdup(text));

	return g_ascii_string_to_signed(digits, 10, 0, G_MAXINT, count, NULL) ||
	       fail(error, "'%s' is not a count: write a whole number, such as 0 or 3", text);
}

bool parse_time(const char *text, int64_t *ns, GError **error)
{
	return parse_quantity(text, time_units, ns) ||
	       fail(error, "'%s' is not a time: write it like 500ms, 10s or 2m", text);
}

struct digits group_digits(int64_t number)
{
	struct digits result = { 0 };
	char plain[24];
	int length = g_snprintf(plain, sizeof(plain), "%" PRId64, number);
	char *to = result.text;

	for (int i = 0; i < length; i++) {
		if (i > (number < 0) && (length - i) % 3 == 0)
			*to++ = ',';
		*to++ = plain[i];
	}
	return result;
}

int64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}
