/* Whether a seccomp filter can kill its process for a return probe. */
#pragma once

#include <stdbool.h>

/*
 * From Linux 6.11 a return probe makes a system call, which filters saw until a fix in 6.14 that stable kernels
 * also took. The answer comes from trying that call in a child, once.
 */
bool seccomp_sees_return_probes(void);
