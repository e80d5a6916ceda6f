/* A limit on the CPU time of work whose size a target's file decides. The readers of such files poll it. */
#pragma once

#include <stdbool.h>

#define EFFORT_LIMIT_S 5

/* For the calling thread, until effort_end(), which returns whether the work stayed within the limit. Work inside
 * other work shares its limit. */
void effort_begin(void);
bool effort_end(void);

bool effort_is_spent(void);
void effort_give_up(void);
