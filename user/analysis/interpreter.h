/* Hides CPython's own C frames. */
#pragma once

#include "store/capture.h"

/*
 * Takes them out of every stack that has a Python frame. Stacks that then read the same become one site, since the
 * interpreter changes its way through one line as that warms up.
 */
void interpreter_hide_frames(struct capture *capture);
