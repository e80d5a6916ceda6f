import pytest

PAGE = 4096


def pages(*counts):
    return [count * PAGE for count in counts]


def test_partial_unmaps_take_whole_pages_from_one_block(trace):
    report = trace("mappings.c", "partial_unmaps")
    assert report.deltas == pages(10, -1, -2, -7)
    assert [interval["delta_blocks"] for interval in report.intervals] == [1, 0, 0, -1]


def test_overlays_replace_what_was_there(trace):
    report = trace("mappings.c", "overlays")
    assert report.deltas == pages(10, 0, -3, -1)
    assert [report.delta_under("map"), report.delta_under("overlay")] == pages(5, 1)


def test_mremap_grows_shrinks_moves_and_copies(trace):
    assert trace("mappings.c", "remaps").deltas == pages(12, 96, -97, -3, 1)


def test_failed_calls_change_nothing(trace):
    assert trace("mappings.c", "failed_calls").deltas == pages(4, 0, -4)


@pytest.mark.parametrize("flags", [(), ("-static",)], ids=" ".join)
def test_only_the_programs_own_anonymous_memory_counts(tracer, build, flags):
    capture = tracer.run(build("mappings.c", *flags), "not_the_programs")
    assert capture.scenario("--family", "mmap").deltas == [100]


def test_each_choice_of_families_has_its_own_peak(tracer, build):
    capture = tracer.run(build("mappings.c"), "peaks")
    peaks = [capture.scenario("--family", name).window["peak_bytes"] for name in ("heap", "mmap", "Heap, mmap")]
    assert peaks == [1_000_000, 200 * PAGE, 700_000 + 100 * PAGE]
