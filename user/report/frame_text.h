/* Frames in few enough words for one line. The JSON report has them whole. */
#pragma once

#include "analysis/origins.h"

/* Without parameters and template arguments; module+offset where there is no name. */
char *frame_name(const struct frame *frame);

/* Its file and line, or else its module; NULL for generated code. */
char *frame_place(const struct frame *frame);

/* "load (loop.c:12)", or with the module where there is no line. */
char *frame_text(const struct frame *frame);

/* The callers of a stack's origin, as many as fit on a line; of the user's Python, only the user's. Or NULL. */
char *callers_text(struct origins *origins, const struct stack *stack);
