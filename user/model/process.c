#include "model/process.h"

const char *const family_names[FAMILIES] = { "heap", "mmap" };

enum family family_by_name(const char *name)
{
	enum family family = 0;

	while (family < FAMILIES && g_ascii_strcasecmp(name, family_names[family]) != 0)
		family++;
	return family;
}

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
	g_array_unref(process->warnings);
	g_free(process);
}

bool process_has_handles(const struct process *process)
{
	array_for_each(struct handle_change, change, process->handle_changes)
		if (!g_str_equal(change->type, THREAD_TYPE))
			return true;
	return false;
}
