#include "analysis/window.h"

#include <string.h>

#include "analysis/rounds.h"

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

void window_destroy(struct window *window)
{
	for (guint i = 0; i < window->to; i++) {
		g_slist_free(window->happened[i]);
		g_slist_free(window->born[i]);
	}
	g_free(window->happened);
	g_free(window->born);
	g_free(window->live_bytes);
	g_free(window->peaks);
	g_free(window->first_handle_change);
	origins_destroy(window->origins);
	g_array_unref(window->tests);
	g_array_unref(window->handle_changes);
	g_free(window->suppressed);
	g_free(window);
}

struct sieve {
	struct window *window;
	struct suppressor *suppressor;
	const char **tests; /* the id of each interval's test, or NULL */
};

/* The tally of the line that suppresses it, or NULL. */
static struct suppressed *suppression_of(const struct sieve *sieve, struct suspect suspect, uint64_t stack,
					 uint64_t whole_stack)
{
	const struct window *window = sieve->window;

	if (!window->selection->suppressions->len)
		return NULL;
	suspect.stack = capture_stack(window->capture, stack);
	suspect.whole_stack = capture_stack(window->capture, whole_stack);

	guint line = suppressor_match(sieve->suppressor, &suspect);

	return line < window->selection->suppressions->len ? &window->suppressed[line] : NULL;
}

static void take_change(const struct sieve *sieve, struct change *change)
{
	struct window *window = sieve->window;

	window->live_bytes[change->interval + 1] += change->bytes;
	if (change->interval < window->from || change->is_instruments)
		return;

	struct suspect suspect = { .thread = change->thread, .test = sieve->tests[change->birth] };
	struct suppressed *tally = suppression_of(sieve, suspect, change->stack, change->whole_stack);

	if (tally) {
		tally->is_used = true;
		tally->kept_bytes += change->birth >= window->from ? change->bytes : 0;
		return;
	}
	window->happened[change->interval] = g_slist_prepend(window->happened[change->interval], change);
	window->born[change->birth] = g_slist_prepend(window->born[change->birth], change);
}

static void take_handle_change(const struct sieve *sieve, const struct handle_change *change)
{
	struct suspect suspect = { .thread = change->thread,
				   .test = sieve->tests[change->birth],
				   .maker = change->maker };
	struct suppressed *tally =
		change->is_passing ? NULL : suppression_of(sieve, suspect, change->stack, change->whole_stack);

	if (!tally) {
		g_array_append_vals(sieve->window->handle_changes, change, 1);
		return;
	}
	tally->is_used = true;
	tally->handles += change->birth >= sieve->window->from ? change->counts.made - change->counts.ended : 0;
}

static int by_birth(const void *a, const void *b)
{
	return compare(((const struct handle_change *)a)->birth, ((const struct handle_change *)b)->birth);
}

static void index_handle_changes(struct window *window)
{
	g_array_sort(window->handle_changes, by_birth);
	window->first_handle_change = g_new0(guint, window->to + 1);
	array_for_each(struct handle_change, change, window->handle_changes)
		window->first_handle_change[change->birth + 1]++;
	for (guint i = 0; i < window->to; i++)
		window->first_handle_change[i + 1] += window->first_handle_change[i];
}

static struct window_peak *find_peaks(const struct window *window)
{
	const struct families *families = &window->families;
	struct window_peak *peaks = g_new0(struct window_peak, window->to + 1);
	enum peak_kind kind = families->count > 1		? PEAK_BOTH :
			      families->names[0] == FAMILY_HEAP ? PEAK_HEAP :
								  PEAK_MMAP;

	for (guint i = 0; i < window->to && !families_have_pool(families); i++) {
		const struct marker *marker = process_marker(window->process, i + 1);
		int64_t bytes = marker->peaks[kind];

		peaks[i] = (struct window_peak){ bytes, bytes == marker->peaks[PEAK_BOTH] ? marker->peak_stack : 0 };
	}
	array_for_each(struct pool_peak, peak, window->process->pool_peaks)
		if (peak->interval < window->to && peak->family == families->names[0])
			peaks[peak->interval] = (struct window_peak){ peak->bytes, peak->stack };
	return peaks;
}

static struct window *window_create(struct window bounds)
{
	struct window *window = g_memdup2(&bounds, sizeof(bounds));
	const struct selection *selection = window->selection;

	window->live_bytes = g_new0(int64_t, window->to + 1);
	window->happened = g_new0(GSList *, window->to);
	window->born = g_new0(GSList *, window->to);
	window->handle_changes = g_array_sized_new(false, false, sizeof(struct handle_change), 1);
	window->peaks = families_have_peak(&window->families) ? find_peaks(window) : NULL;
	window->suppressed = g_new0(struct suppressed, selection->suppressions->len);
	window->origins = origins_create(window->process, selection->own, families_have_only_pools(&window->families));
	window->tests = tests_find(window->process, window->from, window->to);

	g_autoptr(suppressor) suppressor = suppressor_create(selection->suppressions, window->origins);
	g_autofree const char **tests = g_new0(const char *, window->to);
	struct sieve sieve = { window, suppressor, tests };

	array_for_each(struct test, test, window->tests)
		for (guint interval = test->from; interval < test->to; interval++)
			tests[interval] = test->id;
	array_for_each(struct change, change, window->process->changes)
		if (change->interval < window->to && (families_have(&window->families, change->family) ||
						      families_have(&window->families, change->part)))
			take_change(&sieve, change);
	array_for_each(struct handle_change, change, window->process->handle_changes)
		if (change->interval >= window->from && change->interval < window->to)
			take_handle_change(&sieve, change);
	for (guint i = 0; i < window->to; i++)
		window->live_bytes[i + 1] += window->live_bytes[i];
	index_handle_changes(window);
	return window;
}

struct window *window_of_family(const struct window *window, GQuark family)
{
	struct window bounds = *window;

	bounds.families = (struct families){ 1, { family } };
	return window_create(bounds);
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

enum warmup { WARMUP_OVER, WARMUP_UNFINISHED, WARMUP_UNCLEAR };

static enum warmup skip_warmup(struct window *bounds, GError **error)
{
	int64_t wanted = bounds->selection->warmup;

	if (!wanted)
		return WARMUP_OVER;

	bounds->tests = tests_find(bounds->process, bounds->from, bounds->to);

	g_autoptr(rounds) rounds = rounds_find(bounds);
	g_autofree char *sources = rounds_sources_text(rounds);

	g_clear_pointer(&bounds->tests, g_array_unref);
	if (rounds->is_guess) {
		set_error(error,
			  "pid %d has markers from %s: choose those that make the rounds of --warmup with --rounds",
			  bounds->process->pid, sources);
		return WARMUP_UNCLEAR;
	}
	if (rounds_count(rounds) < wanted) {
		set_error(
			error,
			"too few rounds: no process has the %d that --warmup leaves out; run more tests or rounds, or lower it",
			(int)wanted);
		return WARMUP_UNFINISHED;
	}
	bounds->from = rounds_marker(rounds, wanted);
	bounds->rounds_source = rounds->source;
	return WARMUP_OVER;
}

GPtrArray *windows_select(const struct capture *capture, const struct selection *selection, GError **error)
{
	g_autoptr(GPtrArray) windows = g_ptr_array_new_with_free_func((GDestroyNotify)window_destroy);
	g_autoptr(GError) reason = NULL;

	for (guint i = 0; i < capture->processes->len; i++) {
		struct window bounds = { capture, g_ptr_array_index(capture->processes, i), selection,
					 .families = selection->families, .rounds_source = selection->rounds };

		if (selection->pid && selection->pid != bounds.process->pid)
			continue;
		g_clear_error(&reason);
		if (!find_bounds(&bounds, &reason))
			continue;

		enum warmup warmup = skip_warmup(&bounds, &reason);

		if (warmup == WARMUP_OVER)
			g_ptr_array_add(windows, window_create(bounds));
		if (warmup == WARMUP_UNCLEAR) {
			g_ptr_array_set_size(windows, 0);
			break;
		}
	}
	if (windows->len || (!capture->processes->len && !selection->pid && !selection->from && !selection->to))
		return g_steal_pointer(&windows);
	if (reason)
		g_propagate_error(error, g_steal_pointer(&reason));
	else
		set_error(error, "the capture has no such process: leave out --pid to see those that it has");
	return NULL;
}
