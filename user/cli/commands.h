/* The subcommands. Each gets the arguments from its own name on, and returns the exit status. */
#pragma once

int command_run(char **argv);
int command_attach(char **argv);
int command_system(char **argv);
int command_watch(char **argv);
int command_mark(char **argv);
int command_report(char **argv);
int command_check(char **argv);
int command_history(char **argv);
int command_doctor(char **argv);
