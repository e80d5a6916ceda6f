#include "model/process.h"

static void marker_clear(void *marker)
{
	g_free(((struct marker *)marker)->label);
}

static void warning_clear(void *warning)
{
	g_free(((struct warning *)warning)->message);
}

GArray *warnings_new(void)
{
	return array_new(sizeof(struct warning), warning_clear);
}

void warnings_add(GArray *warnings, const char *code, bool incomplete, int64_t count, const char *message)
{
	struct warning warning = { g_intern_string(code), g_strdup(message), count, incomplete };

	g_array_append_val(warnings, warning);
}

struct process *process_create(const struct process *template)
{
	struct process *process = g_memdup2(template, sizeof(*template));

	process->command = g_strdupv(template->command);
	process->executable = g_strdup(template->executable);
	process->markers = array_new(sizeof(struct marker), marker_clear);
	process->changes = array_new(sizeof(struct change), NULL);
	process->handle_changes = array_new(sizeof(struct handle_change), NULL);
	process->pools = array_new(sizeof(struct pool), NULL);
	process->pool_peaks = array_new(sizeof(struct pool_peak), NULL);
	process->timeline = array_new(sizeof(struct step), NULL);
	process->warnings = warnings_new();
	return process;
}

void process_describe(struct process *process, const struct process *description)
{
	g_strfreev(process->command);
	g_free(process->executable);
	process->pid = description->pid;
	process->parent_pid = description->parent_pid;
	process->command = g_strdupv(description->command);
	process->executable = g_strdup(description->executable);
	process->is_interpreter = description->is_interpreter;
	process->is_sampled = description->is_sampled;
	process->is_static = description->is_static;
}

void process_destroy(struct process *process)
{
	g_strfreev(process->command);
	g_free(process->executable);
	g_array_unref(process->markers);
	g_array_unref(process->changes);
	g_array_unref(process->handle_changes);
	g_array_unref(process->pools);
	g_array_unref(process->pool_peaks);
	g_array_unref(process->timeline);
	g_array_unref(process->warnings);
	g_free(process);
}

static void visit_if_any(stack_visitor *visit, uint64_t *stack, void *data)
{
	if (*stack)
		visit(stack, data);
}

void process_visit_other_stacks(struct process *process, stack_visitor *visit, void *data)
{
	array_for_each(struct marker, marker, process->markers)
		visit_if_any(visit, &marker->peak_stack, data);
	array_for_each(struct pool_peak, peak, process->pool_peaks)
		visit_if_any(visit, &peak->stack, data);
	array_for_each(struct step, step, process->timeline)
		visit_if_any(visit, &step->stack, data);
	array_for_each(struct handle_change, change, process->handle_changes) {
		visit_if_any(visit, &change->end_stack, data);
		visit_if_any(visit, &change->misuse_stack, data);
	}
}

void handle_counts_add(struct handle_counts *sum, const struct handle_counts *more)
{
	sum->made += more->made;
	sum->ended += more->ended;
	sum->misuses += more->misuses;
	sum->closed += more->closed;
	sum->held += more->held;
}

char *process_program(const struct process *process)
{
	return g_path_get_basename(process->command && process->command[0] ? process->command[0] : "?");
}

bool process_has_handles(const struct process *process)
{
	array_for_each(struct handle_change, change, process->handle_changes)
		if (!g_str_equal(change->type, THREAD_TYPE))
			return true;
	return false;
}
