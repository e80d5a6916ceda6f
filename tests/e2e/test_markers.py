import os
import signal
import subprocess

import pytest
from harness import Capture, step, wait_until

TAIL_CALLS = ["jumps_to_free", "jumps_to_delete", "jumps_to_local", "jumps_to_library", "jumps_through_pointer"]


def test_environment_markers_allocate_nothing_that_counts(trace):
    report = trace("markers.c", "from_environment", "one", "two", "one", "a longer label")
    assert report.labels == ["begin", "one", "two", "one", "a longer label", "finish"]
    assert report.deltas == [0, 50, 50, 50, 50]
    assert report.window["peak_bytes"] == 200


def test_marker_that_moves_the_environment_leaves_its_count_alone(trace):
    report = trace("markers.c", "beside_other_variables")
    assert report.labels == ["begin", "before", "one", "after", "finish"]
    assert report.deltas[1:3] == [1, 0]
    environment = 8 * (len(os.environ) + 2)
    assert report.deltas[3] == -environment


def test_python_places_markers_through_os_environ(tracer):
    script = "import os; os.environ['HEAPDELTA_MARK'] = 'a'; x = bytes(10**7); os.environ['HEAPDELTA_MARK'] = 'b'"
    capture = tracer.run("/usr/bin/python3", "-c", script)
    assert capture.report("--from", "a", "--to", "b").site_of(10**7 + 33)["kept_blocks"] == 1
    assert capture.report("--top", "1").window["sites"][0]["kept_bytes"] == 10**7 + 33


def test_label_is_read_from_a_page_never_touched(trace):
    assert trace("markers.c", "label_on_untouched_page").labels[1] == "untouched"


def test_labels_are_whole_up_to_1024_bytes(trace):
    report = trace("markers.c", "from_environment", "é" * 512, "x" * 1025, "")
    assert report.labels[1:4] == ["é" * 512, "x" * 1024, ""]
    assert report.warnings["label-cut"]["count"] == 1


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [("gcc", ("-s",)), ("gcc", ("-O0", "-ffunction-sections", "-Wl,--gc-sections")), ("clang", ())],
    ids=str,
)
def test_header_markers_survive_the_build(tracer, build, compiler, flags):
    program = build("heap.c", *flags, compiler=compiler)
    assert tracer.run(program, "freed_later").scenario().labels == ["begin", "one", "two", "finish"]
    subprocess.run([program, "freed_later"], check=True)


def test_markers_describe_the_process(tracer, build):
    markers = tracer.run(build("heap.c"), "freed_later").report().process["markers"]
    assert [marker["live_bytes"] for marker in markers] == [0, 0, 1030, 1030, 30, 30]
    assert [marker["time_ns"] for marker in markers] == sorted({marker["time_ns"] for marker in markers})
    assert {marker["threads"] for marker in markers} == {1}
    assert all(0 <= marker["rss_bytes"] < 10**7 for marker in markers)


def test_mark_on_comes_before_the_function_and_mark_after_behind_it(trace):
    report = trace("returns.cc", "tail_calls", 0, options=["--mark-on", "jumps_to_free", "--mark-after=jumps_to_free"])
    assert report.deltas == [0, 10, 5, 10, 5, 10, 5]


@pytest.mark.parametrize("flags", [(), ("-fno-plt", "-fcf-protection")], ids=" ".join)
@pytest.mark.parametrize(("number", "function"), list(enumerate(TAIL_CALLS)))
def test_mark_after_waits_for_a_tail_call(trace, number, function, flags):
    report = trace("returns.cc", "tail_calls", number, flags=flags, options=["--mark-after", function])
    assert report.labels == ["begin", function, function, function, "finish"]
    assert report.deltas == [10, 15, 15, 5]
    assert list(report.warnings) == (["marker-late"] if function == "jumps_through_pointer" else [])


def test_mark_after_sees_a_return_from_a_cold_part(trace, build):
    assert "returns_from_cold_part.cold" in subprocess.check_output(["nm", build("returns.cc")], text=True)
    assert trace("returns.cc", "cold_part", options=["--mark-after", "returns_from_cold_part"]).deltas == [
        10,
        15,
        15,
        5,
    ]


def test_exception_passes_through_and_places_no_marker(trace):
    assert trace("returns.cc", "exceptions", options=["--mark-after", "throws_once"]).deltas == [10, 20, 5]


def test_mark_after_keeps_coroutines_apart(trace):
    assert trace("returns.cc", "coroutines", options=["--mark-after", "yields"]).deltas == [10, 10, 10, 0]


def test_allocator_functions_can_be_marked_too(trace):
    report = trace("heap.c", "freed_later", options=["--mark-after", "libc.so:malloc", "--mark-on", "free"])
    assert report.labels == ["begin", "malloc", "malloc", "one", "malloc", "free", "two", "free", "finish"]
    assert report.deltas == [1000, 30, 0, 50_000, 0, -50_000, 0, -1000]


def test_cxx_function_is_found_by_its_plain_name(trace):
    assert trace("returns.cc", "method", options=["--mark-after", "shop::Cart::fill"]).deltas == [321, 0]


@pytest.mark.parametrize("file", ["", "libplugin.so:", "{path}:"])
def test_symbol_is_found_in_a_library_loaded_later(trace, build, file):
    plugin = build("plugin.c", "-shared", "-fPIC")
    symbol = file.format(path=plugin) + "plugin_run"
    report = trace("plugin_host.c", "from_thread", plugin, options=["--mark-on", symbol, "--mark-after", symbol])
    assert report.deltas[1] == 1000


def test_every_places_markers_that_can_be_read_while_tracing(tracer, build):
    target = tracer.start_paused(build("markers.c"), "serving")
    attached = tracer.attach(target.pid, options=["--every", "20 ms"])
    step(target)

    def has_timers_after_the_leak():
        text = Capture(tracer.capture).text("--format", "json")
        return text.partition('"served"')[2].count('"label":"timer"') >= 3

    wait_until(has_timers_after_the_leak)
    attached.send_signal(signal.SIGINT)
    report = tracer.finish(attached).report()
    assert [delta for delta in report.deltas if delta] == [64]
