/* A hash table whose values are sums. */
#pragma once

#include "base/cleanup.h"

static inline int64_t sum_of(GHashTable *sums, const void *key)
{
	return (int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(sums, key));
}

/* Returns the new sum. */
static inline int64_t sum_add(GHashTable *sums, const void *key, int64_t amount)
{
	int64_t sum = sum_of(sums, key) + amount;

	g_hash_table_insert(sums, (void *)key, GSIZE_TO_POINTER(sum));
	return sum;
}
