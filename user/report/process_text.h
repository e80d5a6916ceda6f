/* One process of the text report: the verdict, where it comes from, the handles and the totals. */
#pragma once

#include <stdio.h>

#include "analysis/ranking.h"

#define TEXT_TOP 4 /* what fits on one screen with the rest */
#define LONGEST_COMMAND 200

void process_text(const struct standing *standing, FILE *out);
