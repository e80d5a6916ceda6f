/* Takes over the terminal on standard error for ncurses, and gives it back however the process ends. */
#pragma once

#include <stdbool.h>

struct terminal;

/* NULL if there is none, or it cannot address its screen. For one thread, which it gives a UTF-8 locale. */
struct terminal *terminal_take(void);
void terminal_give_back(struct terminal *terminal);

/* Follows a change in its size. */
void terminal_fit(void);
