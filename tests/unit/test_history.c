/* The orders of events that real threads produce too seldom for the end-to-end tests to be sure of meeting. */
#include "trace/history.h"
#include "unit.h"

#define PAGE 4096ull

static struct history *history_new(void)
{
	return history_create(NULL, 0, 0);
}

static void mark(struct history *history, uint32_t epoch, enum marker_source source, const char *label)
{
	struct cut_event event = { EVENT_MARKER, { .epoch = epoch }, .marker = { .source = source } };

	history_add_cut(history, &event, label, "header");
}

static void map(struct history *history, uint32_t epoch, enum event_kind kind, struct mapping_details call)
{
	history_add_cut(history, &(struct cut_event){ kind, { .epoch = epoch }, .mapping = call }, NULL, NULL);
}

static void change(struct history *history, uint32_t epoch, uint32_t birth, int64_t bytes, uint64_t peak)
{
	history_add_change(history, &(struct change_key){ .stack = 7, .epoch = epoch, .birth = birth },
			   &(struct change_value){ bytes, bytes > 0 ? 1 : -1, peak });
}

static int64_t delta(const struct process *records, uint32_t interval)
{
	int64_t sum = 0;

	array_for_each(struct change, row, records->changes)
		sum += row->interval == interval ? row->bytes : 0;
	return sum;
}

static void cuts_are_taken_by_epoch_and_the_first_end_wins(void **state)
{
	struct history *history = history_new();

	mark(history, 1, SOURCE_START, "start");
	mark(history, 4, SOURCE_END, "second end");
	mark(history, 3, SOURCE_END, "end");
	mark(history, 2, SOURCE_HEADER, "middle");
	history_begin_harvest(history);
	change(history, 2, 2, 10, 10);
	change(history, 3, 3, 500, 510);

	g_autoptr(process) records = history_end_harvest(history);

	assert_int_equal(records->markers->len, 3);
	assert_string_equal(process_marker(records, 1)->label, "middle");
	assert_string_equal(process_marker(records, 2)->label, "end");
	assert_int_equal(records->changes->len, 1);
	assert_int_equal(delta(records, 1), 10);
	history_destroy(history);
}

static void interval_closed_during_a_harvest_waits_for_the_next(void **state)
{
	struct history *history = history_new();

	mark(history, 1, SOURCE_START, "start");
	history_begin_harvest(history);
	mark(history, 2, SOURCE_HEADER, "late");
	change(history, 1, 1, 100, 100);

	g_autoptr(process) first = history_end_harvest(history);

	history_begin_harvest(history);
	change(history, 1, 1, 20, 120);

	g_autoptr(process) second = history_end_harvest(history);

	assert_int_equal(first->changes->len, 0);
	assert_int_equal(delta(second, 0), 120);
	assert_int_equal(process_marker(second, 0)->peaks[PEAK_BOTH], 120);
	history_destroy(history);
}

static void address_is_mapped_again_before_munmap_has_returned(void **state)
{
	struct history *history = history_new();
	struct mapping_details unmap = { .old_address = PAGE, .old_size = 4 * PAGE, .call = 1 };

	mark(history, 1, SOURCE_START, "start");
	map(history, 2, EVENT_MAPPING, (struct mapping_details){ .address = PAGE, .size = 4 * PAGE, .counted = true });
	map(history, 3, EVENT_UNMAPPING, unmap);
	map(history, 4, EVENT_MAPPING, (struct mapping_details){ .address = PAGE, .size = PAGE, .counted = true });
	map(history, 5, EVENT_MAPPING, unmap);
	mark(history, 6, SOURCE_END, "end");
	history_begin_harvest(history);

	g_autoptr(process) records = history_end_harvest(history);

	assert_int_equal(delta(records, 0), PAGE);
	history_destroy(history);
}

static void epoch_outgrows_its_bits_in_the_clock(void **state)
{
	struct image image = { 0 };

	clock_add(&image, 100);
	for (uint32_t epoch = 1; epoch < 3 << 20; epoch++)
		assert_int_equal(clock_cut(&image).epoch, epoch);
	image.epochs += 1000; /* cuts that other threads have begun */
	assert_int_equal(clock_add(&image, -30).epoch, (3 << 20) - 1);
	assert_int_equal(clock_add(&image, 0).live, 70);
}

static void popping_a_frame_gives_the_caller(void **state)
{
	uint64_t caller = 0;

	for (uint64_t frame = 1; frame < 1000; frame++) {
		uint64_t stack = stack_push(caller, frame << 30);

		assert_int_equal(stack_pop(stack, frame << 30), caller);
		caller = stack;
	}
}

TESTS(TEST(cuts_are_taken_by_epoch_and_the_first_end_wins), TEST(interval_closed_during_a_harvest_waits_for_the_next),
      TEST(address_is_mapped_again_before_munmap_has_returned), TEST(epoch_outgrows_its_bits_in_the_clock),
      TEST(popping_a_frame_gives_the_caller))
