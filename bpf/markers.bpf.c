/* Markers that the target places, knowingly or not. */
#include "events.h"
#include "groups.h"

#define MARK_VARIABLE "HEAPDELTA_MARK"

__noinline int marker_plain(__u32 image_id, __u32 source, __u32 has_memory)
{
	struct cut_event *event = cut_reserve(image_id, EVENT_MARKER, sizeof(*event));

	if (event) {
		describe_marker(event, current_task(), source, has_memory);
		cut_submit(image_id, event);
	}
	return 0;
}

int setenv_places_marker(struct thread *t)
{
	if (!t || read_text(t, sizeof(MARK_VARIABLE) + 1, argument(t, 1)) != sizeof(MARK_VARIABLE))
		return 0;
	for (__u32 i = 0; i < sizeof(MARK_VARIABLE); i++)
		if (t->text[i] != MARK_VARIABLE[i])
			return 0;
	return 1;
}

/* The verifier wants a constant size. */
static __always_inline void send_label(struct thread *t, __u32 source, __u32 room)
{
	struct label_event *event = (void *)cut_reserve(t->image, EVENT_MARKER, sizeof(event->cut) + room);

	if (event) {
		bpf_probe_read_kernel_str(event->label, room, t->text);
		describe_marker(&event->cut, current_task(), source, true);
		cut_submit(t->image, &event->cut);
	}
}

int marker_with_label(struct thread *t, __u32 source, __u64 label_address)
{
	if (!t)
		return 0;

	long size = read_text(t, MAX_LABEL + 2, label_address);

	if (size > MAX_LABEL + 1)
		count(t->image, COUNT_LABEL_CUT);
	if (size <= SHORT_LABEL)
		send_label(t, source, SHORT_LABEL);
	else
		send_label(t, source, MAX_LABEL + 1);
	return 0;
}

int markers_for_symbols(__u32 image_id, __u32 marks)
{
	for (__u32 bit = 0; bit < MAX_SYMBOL_MARKERS; bit++) {
		__u32 rest = marks >> bit;

		barrier_var(rest); /* so that the verifier does not track each of the bits apart */
		if (rest & 1)
			marker_plain(image_id, SOURCE_SYMBOL + bit, true);
	}
	return 0;
}

/* Two threads may both get through. User space keeps the first end. */
int marker_end(__u32 image_id, __u32 has_memory)
{
	struct image *image = image_by_id(image_id);

	if (image && image->counting) {
		marker_plain(image_id, SOURCE_END, has_memory);
		image->counting = 0;
	}
	return 0;
}
