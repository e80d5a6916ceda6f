/* The JSON report's part on handles and threads. Each function returns a new reference. */
#pragma once

#include "report/json_parts.h"

/* Those made in a span. */
json_t *handles_json(struct builder *builder, guint from, guint to);

/* For each of the window's markers: by type, how many had been made in the window by then, and what of them. */
json_t *handles_at_markers_json(const struct window *window);
