/* What the parts of the text report about one process have in common: figures, and lists of groups. */
#pragma once

#include "analysis/rounds.h"
#include "analysis/span.h"
#include "base/text.h"
#include "report/process_text.h"
#include "report/report.h"

struct page {
	FILE *out;
	const struct window *window;
	const struct rounds *rounds;
};

#define line(page, ...) print_line((page)->out, __VA_ARGS__)

void blank_line(const struct page *page);

/* How many of a list's first entries --top lets through. */
guint shown(const struct page *page, guint length);

/* "FROM to TO", as --from and --to take them. */
char *span_name(const struct window *window, guint from, guint to);

struct estimate {
	char text[64];
};

struct estimate spell_estimate(int64_t bytes, int64_t error);

/* Valid until the end of the statement. */
#define delta_of(page, span) \
	spell_estimate((span)->figures.delta_bytes, span_error((page)->window, (span)->figures.delta_sampled)).text
#define kept_of(page, span) \
	spell_estimate((span)->figures.kept_bytes, span_error((page)->window, (span)->figures.kept_sampled)).text
#define peak_of(page, span) ((page)->window->peaks ? grouped((span)->peak_bytes) : "unknown")

int figure_width(const struct page *page);
void print_heading(const struct page *page, const char *figure);

/* A group, by way of its typical stack. The remark follows the user's line. */
void print_group(const struct page *page, const char *figure, const struct stack *stack, const char *remark);
void print_group_of_stacks(const struct page *page, const char *figure, const struct stack *stack, guint stacks);
void print_rest(const struct page *page, int64_t bytes, guint groups);

/* The groups that grew, or with `kept` those that keep bytes. */
void print_groups(const struct page *page, struct span *span, bool kept);
void print_growing_groups(const struct page *page, const struct growth *growth);
