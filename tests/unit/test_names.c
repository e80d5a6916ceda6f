#include "binary/names.h"
#include "report/frame_text.h"
#include "unit.h"

static void assert_named(const char *symbol, const char *whole, const char *brief)
{
	g_autofree char *name = function_name(symbol);
	g_autofree char *shortened = frame_name(&(struct frame){ .function = name, .module = "shop" });

	assert_string_equal(name, whole);
	assert_string_equal(shortened, brief);
}

static void symbols_get_the_programmers_names(void **state)
{
	assert_named("step.constprop.0.isra.0", "step", "step");
	assert_named("memcpy@@GLIBC_2.14", "memcpy", "memcpy");
	assert_named("_ZN4shop4Cart4fillEm.cold", "shop::Cart::fill(unsigned long)", "shop::Cart::fill");
	assert_named("_ZNK3BoxIiEclEv", "Box<int>::operator()() const", "Box::operator()");
	assert_named("_Z4makeIiEPT_v", "int* make<int>()", "make");
	assert_named("_Znwm", "operator new(unsigned long)", "operator new");
	assert_named("_ZN12_GLOBAL__N_11fEv", "(anonymous namespace)::f()", "(anonymous namespace)::f");
	assert_named("_ZN4shop4cart4fill17h0123456789abcdefE", "shop::cart::fill", "shop::cart::fill");
	assert_named("_RNvNtCs1234_4shop4cart4fill", "shop::cart::fill", "shop::cart::fill");
}

static void marker_symbols_match_entries_only(void **state)
{
	assert_true(symbol_enters("step.isra.0", "step"));
	assert_true(symbol_enters("_ZN4shop4Cart4fillEm", "shop::Cart::fill"));
	assert_true(symbol_enters("_ZN4shop4Cart4fillEm", "_ZN4shop4Cart4fillEm"));
	assert_false(symbol_enters("_ZN4shop4Cart4fillEm", "fill"));
	assert_false(symbol_enters("step.cold", "step"));
	assert_false(symbol_enters("step.part.0", "step"));
	assert_false(symbol_enters("steps", "step"));
}

TESTS(TEST(symbols_get_the_programmers_names), TEST(marker_symbols_match_entries_only))
