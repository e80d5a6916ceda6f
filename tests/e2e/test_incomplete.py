"""Whatever is lost is said to be, and the target comes to no harm."""

import signal

import pytest
from harness import Capture, step, wait_until


def assert_incomplete(capture, code, remedy):
    report = capture.report()
    assert not report.complete
    assert remedy in report.warnings[code]["message"]
    assert f"This report is incomplete: {report.warnings[code]['message']}" in capture.text()
    return report


def test_full_table_of_blocks(tracer, build):
    capture = tracer.run(build("heap.c"), "many_blocks", 1500, options=["--max-blocks", 1000])
    report = assert_incomplete(capture, "blocks-full", "--max-blocks")
    assert (report.window["delta_bytes"], report.warnings["blocks-full"]["count"]) == (10_000, 500)


def test_table_of_blocks_is_emptied_by_exec(tracer, build):
    command = build("lives.c"), "execs", build("heap.c"), "many_blocks", 1000
    assert tracer.run(*command, options=["--max-blocks", 1000]).scenario().deltas == [10_000]


def mark_while_the_tracer_is_stopped(tracer, build, *options):
    target = tracer.start_paused(build("markers.c"), "many_markers", 5000)
    attached = tracer.attach(target.pid, options=options)
    attached.send_signal(signal.SIGSTOP)
    step(target)
    attached.send_signal(signal.SIGCONT)
    attached.send_signal(signal.SIGINT)
    return tracer.finish(attached)


def test_stopped_tracer_loses_nothing_while_there_is_room(tracer, build):
    report = mark_while_the_tracer_is_stopped(tracer, build).report("--top", 1)
    assert report.complete
    assert report.deltas == [8] * 5000 + [0]


def test_full_ring_loses_markers_but_no_bytes(tracer, build):
    report = assert_incomplete(
        mark_while_the_tracer_is_stopped(tracer, build, "--buffer", "64k"), "ring-full", "--buffer"
    )
    assert len(report.intervals) - 1 + report.warnings["ring-full"]["count"] == 5000
    assert report.window["delta_bytes"] == 5000 * 8


def test_full_map_of_changes(tracer, build):
    target = tracer.start_paused(build("stacks.c"), "many_stacks")
    attached = tracer.attach(target.pid, options=["--buffer", "64k"])
    attached.send_signal(signal.SIGSTOP)
    target.communicate(".")
    attached.send_signal(signal.SIGCONT)
    report = assert_incomplete(tracer.finish(attached), "changes-full", "--buffer")
    assert report.window["delta_blocks"] + report.warnings["changes-full"]["count"] == 4096


def test_killed_tracer_leaves_the_command_running_and_a_capture_that_opens(tracer, build):
    running = tracer.run_paused(build("markers.c"), "serving")
    step(running, "..")
    wait_until(lambda: Capture(tracer.capture).text("--format", "json").count('"label":"served"') == 2)
    running.kill()
    running.wait()
    step(running, "..")
    assert assert_incomplete(Capture(tracer.capture), "unfinished", "--every").delta_under("leak") == 128


def test_full_disk_fails_the_run_but_not_the_command(tracer, build):
    small = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs -o size=128k none "$0" && exec "$@"', tracer.directory]
    result = tracer.try_run(build("markers.c"), "many_markers", 5000, prefix=small, input="..")
    assert (result.returncode, result.stdout) == (125, "paused\npaused\n")
    assert "This report is incomplete" in result.stderr
    assert "disk is full" in result.stderr.splitlines()[-1]


def test_stripped_static_program_is_no_silent_zero(tracer, build):
    assert_incomplete(tracer.run(build("heap.c", "-static", "-s"), "freed_later"), "no-allocator", "malloc")


@pytest.mark.kernel
def test_seccomp_filter_never_kills_the_target(tracer, build):
    report = tracer.run(build("lives.c"), "execs_under_seccomp", build("heap.c"), "freed_later").report()
    assert (report.complete, report.window["delta_bytes"]) == (True, 30)


def test_block_freed_behind_the_probes(tracer, build):
    library = build("other_allocator.c", "-shared", "-fPIC")
    capture = tracer.run(build("heap.c", "-Wl,--no-as-needed", library), "many_blocks", 5)
    report = assert_incomplete(capture, "missed-free", "not probed")
    assert (report.warnings["missed-free"]["count"], report.window["delta_bytes"]) == (4, 10)


def test_return_that_was_never_settled(tracer, build):
    capture = tracer.run(build("returns.cc"), "ends_unseen", options=["--mark-after", "jumps_through_pointer"])
    assert_incomplete(capture, "return-unseen", "--mark-on")


def test_markers_in_a_library_that_was_armed_late(tracer, build):
    plugin = build("plugin.c", "-shared", "-fPIC")
    marking = build("plugin.c", "-shared", "-fPIC", "-DMARKS")
    capture = tracer.run(build("plugin_host.c"), "watching_signals", plugin, marking)
    assert_incomplete(capture, "library-late", "SIGWINCH")
