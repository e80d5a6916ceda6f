import pytest
from harness import functions

LINKINGS = [(), ("-no-pie",), ("-static",), ("-static-pie",), ("-fno-plt", "-fcf-protection")]


@pytest.mark.parametrize("flags", LINKINGS, ids=" ".join)
def test_each_function_counts_the_requested_bytes_once(trace, flags):
    report = trace("heap.c", "every_function", flags=flags)
    sizes = sorted(site["delta_bytes"] for site in report.window["sites"])
    assert sizes == [1, 10, 100, 1000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_001]
    assert report.window["delta_blocks"] == 9
    assert {tuple(functions(site)[:2]) for site in report.window["sites"]} == {("every_function", "main")}
    assert not report.warnings


def test_failed_calls_change_nothing(trace):
    assert trace("heap.c", "failed_calls").deltas == [111, -111]


def test_realloc_frees_one_block_and_makes_another(trace):
    report = trace("heap.c", "reallocs")
    assert report.deltas == [100, 299_900, 600_000, -900_000]
    assert report.delta_under("grow_buffer", report.intervals[1]) == 300_000
    assert report.window["peak_bytes"] == 900_000


def test_an_empty_block_is_a_block(trace):
    window = trace("heap.c", "reallocs").window
    assert (window["delta_bytes"], window["delta_blocks"]) == (0, 1)


def test_delta_kept_and_peak_differ(trace):
    report = trace("heap.c", "freed_later")
    figures = [(span["delta_bytes"], span["kept_bytes"], span["peak_bytes"]) for span in report.intervals]
    assert figures == [(1030, 30, 1030), (0, 0, 50_000), (-1000, 0, 0)]
    assert report.window["peak_bytes"] == 51_030


def test_exit_of_a_thread_frees_nothing_twice(trace):
    assert trace("heap.c", "thread_exit").delta_under("fill_thread_cache") == 20 * 77


def test_calls_after_a_longjmp_out_of_the_allocator_are_counted(trace):
    assert trace("heap.c", "longjmp_from_allocator").deltas == [222]


def test_handler_that_interrupts_the_allocator_is_counted_through_the_pending_return_probe(trace):
    report = trace("heap.c", "signal_in_allocator")
    assert report.deltas == [4333]
    names = functions(report.site_of(333))
    assert names[0] == "allocate_in_handler"
    assert names[names.index("posix_memalign") + 1] == "fault_in_allocator"
    assert names[-1] == "_start"


def test_signals_at_any_instruction_lose_nothing(tracer, build):
    capture = tracer.run(build("heap.c", "-fno-omit-frame-pointer"), "signal_storm")
    deltas = [capture.scenario("--family", family).deltas[0] for family in ("heap", "mmap")]
    assert deltas == [int(count) for count in capture.stdout.split()]


def test_end_comes_before_exit_handlers(tracer, build):
    assert tracer.run(build("heap.c"), "freed_at_exit").report().window["kept_bytes"] == 444


def test_table_holds_as_many_blocks_as_it_is_asked_to_for_one_process_after_another(tracer, build):
    """At this size about half of the blocks spill from the array of buckets to the hash map."""
    command = f"for n in 1 2 3; do {build('heap.c')} crowd 70000; done"
    assert tracer.run("sh", "-c", command, options=["--max-blocks", 70_100]).scenario().process_deltas == [350_000] * 3
