/* Sizes and times as people type them, and numbers as people read them. */
#pragma once

#include <stdint.h>

#include "base/error.h"

#define NS_PER_MS 1000000ll
#define NS_PER_S 1000000000ll

/* 4096, 64k, 1.5 MiB, 10MB. A bare k, M or G is binary. */
bool parse_size(const char *text, int64_t *bytes, GError **error);

/* A whole number, from 0. */
bool parse_count(const char *text, int64_t *count, GError **error);

/* 500ms, 2m, 1.5 h. A bare number is seconds. */
bool parse_time(const char *text, int64_t *ns, GError **error);

struct digits {
	char text[32];
};

struct digits group_digits(int64_t number);

/* "705,490", valid until the end of the statement. */
#define grouped(number) (group_digits(number).text)

/* On the clock of the kernel's markers. */
int64_t now_ns(void);
