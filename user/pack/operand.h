/* Where a pack finds a value: arg2, result, *arg1, *(arg3+12), each perhaps with :32. */
#pragma once

#include "base/error.h"
#include "shared.h"

/* With `name`, it may also be NAME(OPERAND), and the name is interned. */
bool operand_parse(const char *text, struct operand *operand, const char **name, GError **error);

/* OPERAND==N, OPERAND!=N, OPERAND<N or OPERAND>=N, for the role's FIELD_WHEN. */
bool condition_parse(const char *text, struct role *role, GError **error);
