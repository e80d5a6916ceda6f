#include "target/growers.h"

#include <fcntl.h>

#include "base/descriptors.h"
#include "base/units.h"
#include "target/proc.h"

#define PEAK_MEMORY 150 /* scans, after which a peak that was not reached again is forgotten */
#define LONGEST_BACK_OFF_NS (NS_PER_S * 24 * 3600)

struct watched {
	int pid;
	int sizes; /* stays with its process, so a pid that is used again reads as an error */
	int64_t base, level, recent_peak;
	guint steps, scans, seen;
	int64_t back_off_ns, left_alone_until_ns;
};

struct growers {
	const struct selector *selector;
	int64_t step_bytes, back_off_ns;
	GHashTable *by_pid;
	guint scan;
};

static void watched_destroy(void *watched)
{
	close_fd(&((struct watched *)watched)->sizes);
	g_free(watched);
}

struct growers *growers_create(const struct selector *selector, int64_t growth_bytes, int64_t back_off_ns)
{
	struct growers *growers = g_new(struct growers, 1);

	*growers = (struct growers){ selector, growth_bytes / GROWTH_STEPS, back_off_ns,
				     g_hash_table_new_full(NULL, NULL, NULL, watched_destroy) };
	descriptors_allow_many();
	return growers;
}

void growers_destroy(struct growers *growers)
{
	g_hash_table_unref(growers->by_pid);
	g_free(growers);
}

/* Resident and anonymous: pages of files come and go with the kernel's cache. -1 if it has gone. */
static int64_t read_size(int sizes)
{
	char line[128] = "", *at = line;

	if (pread(sizes, line, sizeof(line) - 1, 0) <= 0)
		return -1;
	g_ascii_strtoll(at, &at, 10);

	int64_t resident = g_ascii_strtoll(at, &at, 10);

	return (resident - g_ascii_strtoll(at, NULL, 10)) * getpagesize();
}

static int open_sizes(int thread)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/statm", thread);

	return descriptor_keep(open(path, O_RDONLY | O_CLOEXEC));
}

static void start_afresh(struct watched *watched, int64_t size)
{
	watched->base = watched->level = size;
	watched->steps = 0;
}

static struct watched *add(struct growers *growers, int pid)
{
	struct watched *watched = g_new(struct watched, 1);

	*watched = (struct watched){
		.pid = pid,
		.sizes = open_sizes(proc_live_thread(pid, 0) ?: pid),
		.back_off_ns = growers->back_off_ns,
	};
	start_afresh(watched, read_size(watched->sizes));
	g_hash_table_insert(growers->by_pid, GINT_TO_POINTER(pid), watched);
	return watched;
}

static void note_size(const struct growers *growers, struct watched *watched, int64_t size)
{
	if (size >= watched->level + growers->step_bytes) {
		watched->level = size;
		watched->steps++;
	}
	watched->recent_peak = MAX(watched->recent_peak, size);
	if (++watched->scans % PEAK_MEMORY)
		return;
	if (watched->recent_peak < watched->level - growers->step_bytes)
		start_afresh(watched, watched->recent_peak);
	watched->recent_peak = 0;
}

static gboolean is_gone(void *pid, void *watched, void *growers)
{
	return ((struct watched *)watched)->seen != ((struct growers *)growers)->scan;
}

guint growers_scan(struct growers *growers)
{
	g_autoptr(GArray) pids = selector_candidates(growers->selector);

	growers->scan++;
	array_for_each(int, pid, pids) {
		struct watched *watched =
			g_hash_table_lookup(growers->by_pid, GINT_TO_POINTER(*pid)) ?: add(growers, *pid);
		int64_t size = read_size(watched->sizes);

		/* A size that drops to nothing is that of a thread which has exited. The next scan finds another. */
		if (size < 0 || (!size && watched->level))
			continue;
		watched->seen = growers->scan;
		note_size(growers, watched, size);
	}
	g_hash_table_foreach_remove(growers->by_pid, is_gone, growers);
	return g_hash_table_size(growers->by_pid);
}

int growers_take(struct growers *growers, int64_t *grown_bytes)
{
	struct watched *worst = NULL, *watched;
	int64_t now = now_ns();
	GHashTableIter all;

	g_hash_table_iter_init(&all, growers->by_pid);
	while (g_hash_table_iter_next(&all, NULL, (void **)&watched)) {
		if (watched->steps < GROWTH_STEPS)
			continue;
		/* Names change, so they are read only now. What grew during the back-off is old news. */
		if (now < watched->left_alone_until_ns || !selector_wants(growers->selector, watched->pid))
			start_afresh(watched, watched->level);
		else if (!worst || watched->level - watched->base > worst->level - worst->base)
			worst = watched;
	}
	if (!worst)
		return 0;
	*grown_bytes = worst->level - worst->base;
	start_afresh(worst, worst->level);
	worst->left_alone_until_ns = now + worst->back_off_ns;
	worst->back_off_ns = MAX(worst->back_off_ns, MIN(2 * worst->back_off_ns, LONGEST_BACK_OFF_NS));
	return worst->pid;
}
