#include "trace/ring.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/mman.h>

struct ring {
	struct ring_buffer *reader;
	event_visitor *visit;
	void *data;
	/* libbpf 1.1 keeps the positions to itself, so their pages are mapped again. */
	unsigned long *consumed, *produced;
	unsigned long goal;
};

static unsigned long position(const unsigned long *counter)
{
	return __atomic_load_n(counter, __ATOMIC_ACQUIRE);
}

static int visit_event(void *context, void *event, size_t size)
{
	struct ring *ring = context;

	ring->visit(event, size, ring->data);
	return position(ring->consumed) >= ring->goal ? -EAGAIN : 0;
}

struct ring *ring_open(int map, event_visitor *visit, void *data, GError **error)
{
	struct ring *ring = g_new0(struct ring, 1);
	long page = getpagesize();

	ring->visit = visit;
	ring->data = data;
	ring->consumed = mmap(NULL, page, PROT_READ, MAP_SHARED, map, 0);
	ring->produced = mmap(NULL, page, PROT_READ, MAP_SHARED, map, page);
	ring->reader = ring_buffer__new(map, visit_event, ring, NULL);
	if (ring->reader && ring->consumed != MAP_FAILED && ring->produced != MAP_FAILED)
		return ring;
	set_error(error, "cannot map the ring of events (%s): lower --buffer", g_strerror(errno));
	ring_close(ring);
	return NULL;
}

void ring_close(struct ring *ring)
{
	ring_buffer__free(ring->reader);
	munmap(ring->consumed, getpagesize());
	munmap(ring->produced, getpagesize());
	g_free(ring);
}

void ring_drain(struct ring *ring)
{
	ring->goal = position(ring->produced);
	while (position(ring->consumed) < ring->goal)
		if (!ring_buffer__consume(ring->reader))
			g_usleep(20);
}
