/* Markers that the target places, knowingly or not. */
#include "events.h"
#include "groups.h"

#define MARK_VARIABLE "HEAPDELTA_MARK"
#define TEST_VARIABLE "PYTEST_CURRENT_TEST"

__noinline int marker_plain(__u32 image_id, __u32 source, __u32 has_memory)
{
	struct cut_event *event = cut_reserve(image_id, EVENT_MARKER, sizeof(*event));

	if (event) {
		describe_marker(event, current_task(), source, has_memory);
		cut_submit(image_id, event);
	}
	return 0;
}

static __always_inline bool text_is(const struct thread *t, const char *name, __u32 size)
{
	for (__u32 i = 0; i < size; i++)
		if (t->text[i] != name[i])
			return false;
	return true;
}

/* Of the markers that the variable in the first argument places, or 0. */
int variable_source(struct thread *t)
{
	if (!t || !read_text(t, sizeof(TEST_VARIABLE) + 1, argument(t, 1)))
		return 0;
	if (text_is(t, MARK_VARIABLE, sizeof(MARK_VARIABLE)))
		return SOURCE_ENV;
	return text_is(t, TEST_VARIABLE, sizeof(TEST_VARIABLE)) ? SOURCE_TESTS : 0;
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

	__u32 longest = source == SOURCE_TESTS ? MAX_LABEL + MAX_PHASE : MAX_LABEL;
	__u64 whole = source == SOURCE_TESTS ? text_size(t, label_address, OVERFLOWED - 1) : 0;
	long size = read_text(t, MAX_LABEL + MAX_PHASE + 2, label_address);

	if (size > longest + 1) {
		count(t->image, COUNT_LABEL_CUT);
		t->text[MAX_LABEL] = 0;
		if (whole) /* a test's label keeps its end, which has the phase */
			bpf_copy_from_user(&t->text[MAX_LABEL], MAX_PHASE + 1,
					   (void *)label_address + whole - MAX_PHASE - 1);
	}
	if (size <= SHORT_LABEL)
		send_label(t, source, SHORT_LABEL);
	else
		send_label(t, source, MAX_LABEL + MAX_PHASE + 1);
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
