#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/commands.h"
#include "store/schema.h"
#include "target/namer_process.h"

static const struct {
	const char *name;
	int (*run)(char **argv);
	const char *usage, *summary;
} commands[] = {
	{ "run", command_run, "run [OPTION...] -- COMMAND...", "Trace a command from its first allocation" },
	{ "attach", command_attach, "attach [OPTION...] PID...", "Trace processes that are already running" },
	{ "system", command_system, "system [OPTION...]", "Trace every process, present and future" },
	{ "watch", command_watch, "watch [OPTION...]", "Trace a process for a moment once it keeps growing" },
	{ "mark", command_mark, "mark LABEL [--pid PID]", "Place a marker from a shell" },
	{ "report", command_report, "report [OPTION...] CAPTURE",
	  "Report on a capture, as text, JSON, a page or a profile" },
	{ "check", command_check, "check CAPTURE RULE...", "Judge a capture by rules" },
	{ "history", command_history, "history CAPTURE...", "Tell what leaks again and again across runs" },
	{ "doctor", command_doctor, "doctor [--pid PID]", "Tell what this kernel and these rights allow" },
};

static void print_usage(FILE *out)
{
	fputs("heapdelta tells which line leaves how many bytes behind between markers.\n\n", out);
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
		fprintf(out, "  heapdelta %-31s %s\n", commands[i].usage, commands[i].summary);
	fputs("\nEach takes --help. `heapdelta --version` names this release.\n", out);
}

int main(int argc, char **argv)
{
	if (argc < 2) {
		print_usage(stderr);
		return STATUS_FAILED;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
		if (!strcmp(argv[1], commands[i].name)) {
			g_autofree char *name = g_strconcat("heapdelta ", argv[1], NULL);

			g_set_prgname(name);
			return commands[i].run(argv + 1);
		}
	}
	if (!strcmp(argv[1], NAMER_OPTION))
		namer_process_main();
	if (!strcmp(argv[1], "--version")) {
		printf("heapdelta " VERSION " (capture format %d)\n", CAPTURE_FORMAT);
		return 0;
	}
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
		print_usage(stdout);
		return 0;
	}
	say("there is no command '%s': use run, attach, system, watch, mark, report, check, history or doctor",
	    argv[1]);
	return STATUS_FAILED;
}
