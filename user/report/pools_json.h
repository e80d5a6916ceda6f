/* The JSON report's pools and timeline. Each function returns a new reference. */
#pragma once

#include "report/json_parts.h"

/* The window's figures for each pool and each instance, whichever families were chosen. */
json_t *pools_json(const struct window *window);

/* Of the chosen families, or by default of all. */
json_t *timeline_json(struct builder *builder);
