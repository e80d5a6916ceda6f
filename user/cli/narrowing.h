/* --comm, --cgroup and --lib, which `system` and `watch` share. */
#pragma once

#include "cli/tracing.h"
#include "target/selector.h"

/* tracing_parse() with those options too, for a command that takes no operands. Obeys --sudo. */
struct selector *narrowing_parse(struct tracing *tracing, GOptionContext *context, char **argv, GError **error);
