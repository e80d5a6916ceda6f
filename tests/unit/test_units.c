#include "base/units.h"
#include "unit.h"

struct reading {
	const char *text;
	int64_t value;
};

static void sizes_read_as_people_type_them(void **state)
{
	static const struct reading readings[] = {
		{ "4096", 4096 },     { "64k", 65536 },	    { "64K", 65536 },		{ "1.5 MiB", 1572864 },
		{ "10MB", 10000000 }, { "10mb", 10000000 }, { " 2 G\r\n", 2147483648 }, { "7 Bytes", 7 },
		{ ".5k", 512 },	      { "0", 0 },
	};
	int64_t value;

	for (size_t i = 0; i < G_N_ELEMENTS(readings); i++) {
		assert_true(parse_size(readings[i].text, &value, NULL));
		assert_int_equal(value, readings[i].value);
	}
}

static void times_read_as_people_type_them(void **state)
{
	static const struct reading readings[] = {
		{ "500ms", 500000000 }, { "2m", 120000000000 },	     { "1.5 S", 1500000000 },
		{ "3", 3000000000 },	{ "1 hour", 3600000000000 },
	};
	int64_t value;

	for (size_t i = 0; i < G_N_ELEMENTS(readings); i++) {
		assert_true(parse_time(readings[i].text, &value, NULL));
		assert_int_equal(value, readings[i].value);
	}
}

static void what_is_unclear_is_refused(void **state)
{
	static const char *const texts[] = {
		"", "k", "-1", "1,5", "1.2.3", "1e3", "0x10", "nan", "5 x", "1 2", "99999999999999999999"
	};
	int64_t value;

	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
		assert_false(parse_size(texts[i], &value, NULL));
		assert_false(parse_time(texts[i], &value, NULL));
	}
}

static void digits_are_grouped(void **state)
{
	assert_string_equal(grouped(0), "0");
	assert_string_equal(grouped(-100), "-100");
	assert_string_equal(grouped(705490), "705,490");
	assert_string_equal(grouped(INT64_MIN), "-9,223,372,036,854,775,808");
}

TESTS(TEST(sizes_read_as_people_type_them), TEST(times_read_as_people_type_them), TEST(what_is_unclear_is_refused),
      TEST(digits_are_grouped))
