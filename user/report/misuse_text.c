#include "report/misuse_text.h"

#include "base/units.h"
#include "report/frame_text.h"

static void print_call(const struct page *page, const char *what, const char *function, const struct stack *stack)
{
	if (!stack)
		return;

	g_autofree char *where = frame_text(origin_of(page->window->origins, stack)->frame);
	g_autofree char *callers = callers_text(page->window->origins, stack);

	line(page, "%14s  %s%s%s", what, function ?: "", function ? " called by " : "in ", where);
	if (callers)
		line(page, "%14s    from %s", "", callers);
}

void print_misuses(const struct page *page, const char *type, const GArray *misuses)
{
	guint top = shown(page, misuses->len);

	for (guint i = 0; i < top; i++) {
		const struct misuse *misuse = &g_array_index(misuses, struct misuse, i);

		line(page, "%s: %s was called %s time%s on a %s that was already deleted.",
		     misuse->is_second_end ? "Second delete" : "Use after delete", misuse->function,
		     grouped(misuse->count), plural(misuse->count), type);
		print_call(page, "made", misuse->maker, misuse->made);
		print_call(page, "deleted", NULL, misuse->ended);
		print_call(page, misuse->is_second_end ? "deleted again" : "used", misuse->function, misuse->used);
	}
	if (top < misuses->len)
		line(page, "A %s was misused in %s more ways (--top 0 shows all).", type, grouped(misuses->len - top));
}
