/* What an earlier capture already showed, by function and file name, so that it holds for another build. */
#pragma once

#include "analysis/claims.h"

struct baseline;

/* It keeps nothing of the capture. The windows are the selection's. */
struct baseline *baseline_create(const struct capture *capture, const GPtrArray *windows,
				 const struct selection *selection, const struct rules *rules);
void baseline_destroy(struct baseline *baseline);

/* Takes out the charges that are at most a quarter larger than what is known. */
void baseline_excuse(const struct baseline *baseline, struct claim *claim);
