#include "analysis/window.h"

#include <string.h>

#include "analysis/origins.h"

static bool find_label(const struct process *process, const char *label, guint64 use, guint *number)
{
	array_for_each(struct marker, marker, process->markers) {
		if (!strcmp(marker->label, label) && !--use) {
			*number = marker->number;
			return true;
		}
	}
	return false;
}

/* LABEL, LABEL#N or #N. A label that itself looks like one of the others wins. */
static bool find_marker(const struct process *process, const char *name, guint *number)
{
	const char *hash = strrchr(name, '#');
	guint64 position;

	if (find_label(process, name, 1, number))
		return true;
	if (!hash || !g_ascii_string_to_unsigned(hash + 1, 10, 0, G_MAXUINT, &position, NULL))
		return false;
	if (hash == name) {
		*number = position;
		return position < process->markers->len;
	}

	g_autofree char *label = g_strndup(name, hash - name);

	return find_label(process, label, position, number);
}

static void window_destroy(void *data)
{
	struct window *window = data;

	for (guint i = 0; i < window->to; i++) {
		g_slist_free(window->happened[i]);
		g_slist_free(window->born[i]);
	}
	g_free(window->happened);
	g_free(window->born);
	g_free(window->live_bytes);
	origins_destroy(window->origins);
	g_array_unref(window->tests);
	g_free(window);
}

static struct window *window_create(struct window bounds)
{
	struct window *window = g_memdup2(&bounds, sizeof(bounds));

	window->live_bytes = g_new0(int64_t, window->to + 1);
	window->happened = g_new0(GSList *, window->to);
	window->born = g_new0(GSList *, window->to);
	window->origins = origins_create(window->process, window->selection->own);
	window->tests = tests_find(window->process, window->from, window->to);
	array_for_each(struct change, change, window->process->changes) {
		if (change->interval >= window->to || !(window->selection->families & 1u << change->family))
			continue;
		window->live_bytes[change->interval + 1] += change->bytes;
		window->happened[change->interval] = g_slist_prepend(window->happened[change->interval], change);
		window->born[change->birth] = g_slist_prepend(window->born[change->birth], change);
	}
	for (guint i = 0; i < window->to; i++)
		window->live_bytes[i + 1] += window->live_bytes[i];
	return window;
}

static bool find_bounds(struct window *bounds, GError **error)
{
	const struct selection *selection = bounds->selection;
	const char *missing = NULL;

	bounds->to = bounds->process->markers->len - 1;
	if (selection->to && !find_marker(bounds->process, selection->to, &bounds->to))
		missing = selection->to;
	if (selection->from && !find_marker(bounds->process, selection->from, &bounds->from))
		missing = selection->from;
	if (missing)
		return fail(error, "there is no marker '%s': `report --format json` lists the markers", missing);
	return bounds->from <= bounds->to ||
	       fail(error, "the marker '%s' comes after '%s': swap --from and --to", selection->from, selection->to);
}

GPtrArray *windows_select(const struct capture *capture, const struct selection *selection, GError **error)
{
	g_autoptr(GPtrArray) windows = g_ptr_array_new_with_free_func(window_destroy);
	g_autoptr(GError) reason = NULL;

	for (guint i = 0; i < capture->processes->len; i++) {
		struct window bounds = { capture, g_ptr_array_index(capture->processes, i), selection };

		if (selection->pid && selection->pid != bounds.process->pid)
			continue;
		g_clear_error(&reason);
		if (find_bounds(&bounds, &reason))
			g_ptr_array_add(windows, window_create(bounds));
	}
	if (windows->len || (!capture->processes->len && !selection->pid && !selection->from && !selection->to))
		return g_steal_pointer(&windows);
	if (reason)
		g_propagate_error(error, g_steal_pointer(&reason));
	else
		set_error(error, "the capture has no such process: leave out --pid to see those that it has");
	return NULL;
}
