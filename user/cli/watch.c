#include "cli/commands.h"
int command_watch(char **argv) { return 125; }
