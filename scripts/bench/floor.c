/* Usage: floor PID. Puts heapdelta's probes on a process, with programs that do nothing: the cost of the traps alone.
 */
#include <bpf/bpf.h>

#include "base/text.h"
#include "trace/links.h"
#include "trace/tracees.h"

int main(int argc, char **argv)
{
	static const struct bpf_insn nothing[] = { { .code = BPF_ALU64 | BPF_MOV }, { .code = BPF_JMP | BPF_EXIT } };
	g_autoptr(GArray) no_marks = marks_parse(NULL, NULL, NULL);
	struct tracer_options options = { SCOPE_PROCESS, { .max_blocks = 1, .buffer_bytes = 1 << 20 }, no_marks };
	g_autoptr(GError) error = NULL;
	struct tracer *tracer = argc == 2 ? tracer_create(&options, &error) : NULL;

	if (!tracer)
		return error ? error_report(error) : 2;

	struct programs *programs = tracer->programs;
	LIBBPF_OPTS(bpf_prog_load_opts, load, .expected_attach_type = programs->multi ? ATTACH_UPROBE_MULTI : 0);

	programs->on_site = bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "GPL", nothing, G_N_ELEMENTS(nothing), &load);
	programs->on_return = programs->on_site;
	if (!tracees_join(tracees_create(tracer), (int)g_ascii_strtoll(argv[1], NULL, 10), JOIN_RUNNING, &error))
		return error_report(error);
	say("ready");
	return pause();
}
