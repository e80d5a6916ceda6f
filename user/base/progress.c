#include "base/progress.h"

#include <sys/ioctl.h>

#include "base/text.h"

#define TERMINAL_PERIOD_S 1
#define PLAIN_PERIOD_S 10

struct progress {
	const char *doing;
	GAsyncQueue *ending;
	GThread *thread;
};

static void *tell(void *data)
{
	const struct progress *progress = data;
	struct winsize size = { 0 };
	bool redraws = !ioctl(STDERR_FILENO, TIOCGWINSZ, &size) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
	int period = redraws ? TERMINAL_PERIOD_S : PLAIN_PERIOD_S, seconds = 0;

	while (!g_async_queue_timeout_pop(progress->ending, (guint64)period * G_USEC_PER_SEC)) {
		g_autofree char *text = g_strdup_printf("heapdelta: %s (%d s)", progress->doing, seconds += period);

		if (redraws)
			fprintf(stderr, "\r%.*s", size.ws_col - 1, text);
		else
			print_line(stderr, "%s", text);
	}
	if (redraws && seconds)
		fputs("\r\033[K", stderr);
	return NULL;
}

struct progress *progress_begin(const char *doing)
{
	struct progress *progress = g_new(struct progress, 1);

	*progress = (struct progress){ doing, g_async_queue_new() };
	progress->thread = g_thread_new("progress", tell, progress);
	return progress;
}

void progress_end(struct progress *progress)
{
	g_async_queue_push(progress->ending, progress);
	g_thread_join(progress->thread);
	g_async_queue_unref(progress->ending);
	g_free(progress);
}
