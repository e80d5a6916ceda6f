/* One process, as page/report.js reads it. Markers count from the window's first. */
#pragma once

#include <jansson.h>

#include "analysis/ranking.h"

/* All but its tree. */
json_t *html_process_json(const struct standing *standing);
