/* A misuse of a handle, for people. */
#pragma once

#include "analysis/live_handles.h"
#include "report/page.h"

/* Where the handles of a type were made, deleted and then used. */
void print_misuses(const struct page *page, const char *type, const GArray *misuses);
