#include "report/page.h"

#include "base/units.h"
#include "report/frame_text.h"

void blank_line(const struct page *page)
{
	fputc('\n', page->out);
}

guint shown(const struct page *page, guint length)
{
	return report_top(page->window->selection, TEXT_TOP, length);
}

static const char *label(const struct window *window, guint marker)
{
	return process_marker(window->process, marker)->label;
}

/* As --from and --to take it, where the label alone would not do. */
static char *marker_name(const struct window *window, guint marker)
{
	guint use = 0, uses = 0;

	array_for_each(struct marker, other, window->process->markers) {
		uses += !g_strcmp0(other->label, label(window, marker));
		use = other->number == marker ? uses : use;
	}
	return uses > 1 ? g_strdup_printf("%s#%u", label(window, marker), use) : g_strdup(label(window, marker));
}

char *span_name(const struct window *window, guint from, guint to)
{
	g_autofree char *first = marker_name(window, from);
	g_autofree char *last = marker_name(window, to);

	return g_strdup_printf("%s to %s", first, last);
}

struct estimate spell_estimate(int64_t bytes, int64_t error)
{
	struct estimate estimate;

	g_snprintf(estimate.text, sizeof(estimate.text), "%s%s%s", grouped(bytes), error ? " +/- " : "",
		   error ? grouped(error) : "");
	return estimate;
}

int figure_width(const struct page *page)
{
	return page->window->process->is_sampled ? 28 : 14;
}

void print_heading(const struct page *page, const char *figure)
{
	blank_line(page);
	line(page, "%*s  allocated under", figure_width(page), figure);
}

void print_group(const struct page *page, const char *figure, const struct stack *stack, const char *remark)
{
	const struct origin *origin = origin_of(page->window->origins, stack);
	g_autofree char *where = frame_text(origin->frame);
	g_autofree char *call = origin->call ? frame_name(origin->call) : NULL;
	g_autofree char *callers = callers_text(page->window->origins, stack);
	/* A Python line seldom makes that call itself. */
	bool is_direct = call && origin->frame->kind != FRAME_KIND_PYTHON;

	line(page, "%*s  %s%s%s%s", figure_width(page), figure, is_direct ? call : "", is_direct ? " called by " : "",
	     where, remark);
	if (call && !is_direct)
		line(page, "%*s    in %s", figure_width(page), "", call);
	if (callers)
		line(page, "%*s    from %s", figure_width(page), "", callers);
}

void print_group_of_stacks(const struct page *page, const char *figure, const struct stack *stack, guint stacks)
{
	g_autofree char *count = g_strdup_printf(", %s stacks", grouped(stacks));

	print_group(page, figure, stack, stacks > 1 ? count : "");
}

void print_rest(const struct page *page, int64_t bytes, guint groups)
{
	if (groups)
		line(page, "%*s  in %s more group%s (--top 0 shows all)", figure_width(page), grouped(bytes),
		     grouped(groups), plural(groups));
}

static int by_delta(const void *a, const void *b)
{
	return compare((*(struct group *const *)b)->figures.delta_bytes,
		       (*(struct group *const *)a)->figures.delta_bytes);
}

void print_groups(const struct page *page, struct span *span, bool kept)
{
	guint count = 0, top = shown(page, span->groups->len);
	int64_t rest = 0;

	if (!kept)
		g_ptr_array_sort(span->groups, by_delta);
	for (; count < span->groups->len; count++) {
		const struct group *group = g_ptr_array_index(span->groups, count);
		int64_t bytes = kept ? group->figures.kept_bytes : group->figures.delta_bytes;
		int64_t error = part_error(page->window, &group->figures,
					   kept ? group->figures.kept_sampled : group->figures.delta_sampled);

		if (bytes <= 0)
			break;
		if (!count)
			print_heading(page, kept ? "bytes kept" : "delta");
		if (count < top)
			print_group_of_stacks(page, spell_estimate(bytes, error).text,
					      group_typical_stack(page->window, group, kept), group->sites->len);
		else
			rest += bytes;
	}
	print_rest(page, rest, count - MIN(top, count));
}

void print_growing_groups(const struct page *page, const struct growth *growth)
{
	guint top = shown(page, growth->groups->len);
	int64_t rest = 0;

	print_heading(page, "bytes a round");
	for (guint i = 0; i < growth->groups->len; i++) {
		const struct growing_group *group = g_ptr_array_index(growth->groups, i);

		if (i < top)
			print_group_of_stacks(page, grouped(group->bytes_per_round), group->typical, group->stacks);
		else
			rest += group->bytes_per_round;
	}
	print_rest(page, rest, growth->groups->len - top);
}
