/* mmap, munmap and mremap. Mappings are ranges, so user space does their arithmetic from these events. */
#include <linux/mman.h>

#include "events.h"
#include "groups.h"

static __always_inline void send(struct thread *t, enum event_kind kind, __u64 result)
{
	struct cut_event *event = cut_reserve(t->image, kind, sizeof(*event));
	const struct call *call = &t->next;

	if (!event)
		return;
	event->mapping.stack = call->stack;
	event->mapping.old_address = call->old_address;
	event->mapping.old_size = call->old_size;
	event->mapping.address = result;
	event->mapping.size = call->size;
	event->mapping.call = call->site.slot;
	event->mapping.time_ns = bpf_ktime_get_ns();
	event->mapping.failed = call->action == ACTION_MUNMAP ? (int)result == -1 : (__s64)result == -1;
	event->mapping.counted = call->counted;
	event->mapping.keeps_old = call->keeps_old;
	cut_submit(t->image, event);
}

int mapping_enter(struct thread *t, __u32 old_is_anonymous)
{
	if (!t)
		return 0;

	struct call *call = &t->next;

	if (call->action == ACTION_MMAP) {
		struct image *image = image_by_id(t->image);
		__u32 protection = argument(t, 3);
		bool anonymous = argument(t, 4) & MAP_ANONYMOUS;

		call->size = argument(t, 2);
		call->counted = anonymous && protection != PROT_NONE;
		if (image && !anonymous && protection & PROT_EXEC)
			__sync_fetch_and_add(&image->loads, 1);
		return 0;
	}
	call->old_address = argument(t, 1);
	call->old_size = argument(t, 2);
	if (call->action == ACTION_MREMAP) {
		call->size = argument(t, 3);
		call->counted = old_is_anonymous;
		call->keeps_old = !!(argument(t, 4) & MREMAP_DONTUNMAP);
	}
	/* Before the call returns, another thread may already own the range. */
	send(t, EVENT_UNMAPPING, 0);
	return 0;
}

int mapping_return(struct thread *t, __u64 result)
{
	if (t)
		send(t, EVENT_MAPPING, result);
	return 0;
}
