/* Handles: objects that one function makes and another must end. User space pairs the events. */
#include "events.h"
#include "groups.h"

static __always_inline int send(__u32 image_id, enum event_kind kind, struct handle_details details)
{
	struct cut_event *event = details.address ? cut_reserve(image_id, kind, sizeof(*event)) : NULL;

	if (event) {
		event->handle = details;
		cut_submit(image_id, event);
	}
	return 0;
}

int handle_made(__u32 image_id, __u32 function, __u64 address, __u64 stack, __u32 began)
{
	return send(image_id, EVENT_HANDLE_MADE, (struct handle_details){ stack, address, function, began });
}

int handle_ended(struct thread *t)
{
	if (!t)
		return 0;

	struct handle_details details = { .address = argument(t, t->hit.probe.signature.pointer),
					  .function = t->hit.probe.function };

	return send(t->image, EVENT_HANDLE_ENDED, details);
}

int thread_changed(__u32 image_id, __u32 kind, __u32 id, __u64 stack)
{
	const struct image *image = image_by_id(image_id);

	return image && image->counting ? send(image_id, kind, (struct handle_details){ stack, id }) : 0;
}
