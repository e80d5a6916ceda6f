#include "cli/commands.h"
int command_doctor(char **argv) { return 125; }
