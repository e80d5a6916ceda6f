#include "cli/live.h"

#include <curses.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/live_rows.h"
#include "cli/terminal.h"

#define KEY_WAIT_MS 100
#define SCREEN_PERIOD_NS (500 * NS_PER_MS)
#define PLAIN_PERIOD_NS (2 * NS_PER_S)
#define SCREEN_GROUPS 12
#define PLAIN_GROUPS 3
#define KEY_ESCAPE 27

enum { PAIR_GROWTH = 1, PAIR_SHRINKAGE };

struct live {
	struct live_rows *source;
	GThread *thread;
	int stopping;
	guint wishes;

	/* The thread's. */
	GArray *rows;
	int chosen;
	GStrv opened; /* the stack being shown, or NULL */
	int scrolled;
	bool has_colour;
};

static char *row_text(const struct live_row *row)
{
	g_autofree char *figure = g_strconcat(row->bytes > 0 ? "+" : "", grouped(row->bytes), NULL);

	return g_strdup_printf("%14s  %s%s", figure, row->is_process ? "" : "  ", row->text);
}

/* From the top down: what a long line spills, the next one wipes. */
static void put_line(int y, attr_t style, const char *text)
{
	move(y, 0);
	clrtobot();
	attrset(style);
	addstr(text);
	attrset(A_NORMAL);
	if (y + 1 < LINES && move(y + 1, 0) == OK)
		clrtobot();
}

static void draw_rows(const struct live *live)
{
	int first = MAX(live->chosen - (LINES - 3), 0);

	put_line(0, A_BOLD, "heapdelta  m: marker  enter: stack  up/down: choose  q: stop tracing");
	put_line(1, A_DIM, "         bytes  since the last marker");
	for (int y = 2, i = first; y < LINES && i < (int)live->rows->len; y++, i++) {
		const struct live_row *row = &g_array_index(live->rows, struct live_row, i);
		g_autofree char *text = row_text(row);
		int pair = !live->has_colour || !row->bytes ? 0 : row->bytes > 0 ? PAIR_GROWTH : PAIR_SHRINKAGE;

		put_line(y, (row->is_process ? A_BOLD : COLOR_PAIR(pair)) | (i == live->chosen ? A_REVERSE : 0), text);
	}
}

static void draw_stack(const struct live *live)
{
	put_line(0, A_BOLD, "Its largest stack, innermost first.  enter: back  up/down: scroll");
	for (int y = 1; y < LINES && live->opened[live->scrolled + y - 1]; y++)
		put_line(y, A_NORMAL, live->opened[live->scrolled + y - 1]);
}

/* On a process, that of its first group. */
static void toggle_stack(struct live *live)
{
	bool was_open = live->opened;

	g_clear_pointer(&live->opened, g_strfreev);
	live->scrolled = 0;
	for (guint i = live->chosen; i < MIN(live->rows->len, live->chosen + 2u) && !was_open && !live->opened; i++)
		live->opened = g_strdupv(g_array_index(live->rows, struct live_row, i).stack);
}

static void on_key(struct live *live, int key)
{
	int step = key == KEY_DOWN || key == 'j' ? 1 : key == KEY_UP || key == 'k' ? -1 : 0;

	if (key == 'm' || key == 'q')
		g_atomic_int_or(&live->wishes, key == 'm' ? WISH_MARKER : WISH_STOP);
	else if (key == '\n' || key == KEY_ENTER || (key == KEY_ESCAPE && live->opened))
		toggle_stack(live);
	else if (live->opened)
		live->scrolled = CLAMP(live->scrolled + step, 0, MAX((int)g_strv_length(live->opened) - 1, 0));
	else
		live->chosen += step;
}

static void show_screen(struct live *live)
{
	const char *no_colour = g_getenv("NO_COLOR");

	live->has_colour =
		!(no_colour && *no_colour) && has_colors() && start_color() == OK && use_default_colors() == OK;
	if (live->has_colour) {
		init_pair(PAIR_GROWTH, COLOR_RED, -1);
		init_pair(PAIR_SHRINKAGE, COLOR_CYAN, -1);
	}
	timeout(KEY_WAIT_MS);
	for (int64_t due_ns = 0; !g_atomic_int_get(&live->stopping);) {
		if (now_ns() >= due_ns) {
			g_clear_pointer(&live->rows, g_array_unref);
			live->rows = live_rows_take(live->source, SCREEN_GROUPS);
			due_ns = now_ns() + SCREEN_PERIOD_NS;
			redrawwin(stdscr); /* the command may have written there */
		}
		terminal_fit();
		live->chosen = CLAMP(live->chosen, 0, MAX((int)live->rows->len - 1, 0));
		(live->opened ? draw_stack : draw_rows)(live);

		int64_t asked_ns = now_ns();
		int key = getch();

		if (key == ERR && now_ns() - asked_ns < NS_PER_MS) /* the terminal has gone, or cannot be read */
			g_usleep(KEY_WAIT_MS * G_TIME_SPAN_MILLISECOND);
		on_key(live, key);
	}
}

static void print_lines(struct live *live)
{
	for (int64_t due_ns = now_ns() + PLAIN_PERIOD_NS; !g_atomic_int_get(&live->stopping);) {
		g_autoptr(GArray) rows = now_ns() >= due_ns ? live_rows_take(live->source, PLAIN_GROUPS) : NULL;

		for (guint i = 0; rows && i < rows->len; i++) {
			g_autofree char *text = row_text(&g_array_index(rows, struct live_row, i));

			fprintf(stderr, "heapdelta: %s\n", text);
		}
		due_ns = rows ? now_ns() + PLAIN_PERIOD_NS : due_ns;
		g_usleep(KEY_WAIT_MS * G_TIME_SPAN_MILLISECOND);
	}
}

static void *show(void *live)
{
	struct terminal *terminal = terminal_take();

	(terminal ? show_screen : print_lines)(live);
	g_clear_pointer(&terminal, terminal_give_back);
	return NULL;
}

struct live *live_start(struct tracer *tracer, char *const *own)
{
	struct live *live = g_new0(struct live, 1);

	live->source = live_rows_create(tracer, own);
	live->thread = g_thread_new("live", show, live);
	return live;
}

void live_stop(struct live *live)
{
	g_atomic_int_set(&live->stopping, true);
	g_thread_join(live->thread);
	live_rows_destroy(live->source);
	g_clear_pointer(&live->rows, g_array_unref);
	g_strfreev(live->opened);
	g_free(live);
}

unsigned live_take_wishes(struct live *live)
{
	return g_atomic_int_and(&live->wishes, 0);
}
