import signal

import pytest
from harness import HEAPDELTA, Capture, step, wait_until


@pytest.fixture
def target(tracer, build):
    return tracer.start_paused(build("markers.c"), "serving", build("markers.c"), "serving")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_attach_counts_until_a_signal_and_leaves_the_target_running(tracer, target, stop):
    step(target, "..")
    attached = tracer.attach(target.pid)
    step(target, "....")
    attached.send_signal(stop)
    capture = tracer.finish(attached)
    report = capture.report()
    assert report.deltas == [64, 64, 64, 64, 0]
    assert (report.complete, list(report.warnings)) == (True, ["joined-late"])
    assert "about 64 bytes stay behind each round" in capture.stderr
    step(target)


def test_attach_ends_with_the_target_or_after_the_duration(tracer, target):
    assert tracer.finish(tracer.attach(target.pid, options=["--duration", "50ms"])).report().labels == ["start", "end"]
    attached = tracer.attach(target.pid)
    step(target)
    target.kill()
    assert tracer.finish(attached).report().deltas == [64, 0]


def test_older_memory_is_unknown_until_it_is_resized(tracer, target):
    attached = tracer.attach(target.pid)
    target.communicate("fr")
    assert tracer.finish(attached).report().deltas == [0, 8192, 0, 0]


def test_processes_are_kept_apart(tracer, build, target):
    other = tracer.start_paused(build("markers.c"), "serving")
    bystander = tracer.start_paused(build("markers.c"), "serving")
    attached = tracer.attach(target.pid, other.pid, target.pid)
    for process, requests in ((bystander, "....."), (target, "."), (other, "...")):
        process.communicate(requests)
    capture = tracer.finish(attached)
    deltas = {process["pid"]: process["window"]["delta_bytes"] for process in capture.report().processes}
    assert deltas == {target.pid: 64, other.pid: 192}
    assert len(capture.report("--pid", other.pid).processes) == 1


def test_two_tracers_both_get_the_answer(tracer, target, tmp_path):
    captures = [tmp_path / "one.db", tmp_path / "two.db"]
    attached = [tracer.attach(target.pid, capture=capture) for capture in captures]
    target.communicate("...")
    for process, capture in zip(attached, captures, strict=True):
        assert tracer.finish(process, capture).report().delta_under("serving") == 192


def test_attach_goes_on_after_exec(tracer, target):
    attached = tracer.attach(target.pid)
    step(target, ".x")
    wait_until(lambda: Capture(tracer.capture).text("--format", "json").count('"pid"') == 2)
    step(target, "..")
    attached.terminate()
    report = tracer.finish(attached).report()
    assert [report.delta_under("leak", process["window"]) for process in report.processes] == [64, 128]


def test_tracer_inside_a_pid_namespace(tracer, build):
    capture = tracer.run(build("heap.c"), "freed_later", prefix=["unshare", "--pid", "--fork", "--mount-proc"])
    assert capture.scenario().deltas == [1030, 0, -1000]
    assert capture.scenario().process["parent_pid"] == 1


def test_attach_to_the_command_of_a_run(tracer, build, tmp_path):
    outer = tmp_path / "outer.db"
    running = tracer.start_paused(HEAPDELTA, "run", "-o", outer, "--", build("markers.c"), "serving")
    wait_until(lambda: '"pid"' in Capture(outer).text("--format", "json"))
    attached = tracer.attach(Capture(outer).report().process["pid"])
    step(running, "..")
    assert tracer.finish(running, outer).report().delta_under("leak") == 128
    assert tracer.finish(attached).report().delta_under("leak") == 128
