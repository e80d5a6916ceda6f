"""`heapdelta mark`. test_sudo.py has it under another user."""

import signal

from harness import HEAPDELTA, Capture, assert_refused, heapdelta, state_of, step, wait_until


def test_script_marks_every_process_of_its_run(tracer, build):
    script = f"""coproc {build("markers.c", "-DUNMARKED")} serving; read -r <&${{COPROC[0]}}
    for round in 1 2 3 4; do
        {HEAPDELTA} mark "round $round" || exit
        printf . >&${{COPROC[1]}}; read -r <&${{COPROC[0]}}
    done"""
    capture = tracer.run("bash", "-c", script)
    report = capture.report("--from", "round 1", "--to", "round 4")
    shell, server = report.processes
    assert report.complete
    assert (shell["command"][0], server["command"][1]) == ("bash", "serving")
    assert report.deltas == [64, 64, 64]
    assert {marker["source"] for marker in server["markers"]} == {"shell"}
    assert "about 64 bytes stay behind each round" in capture.stderr
    assert not [process for process in capture.report().processes if process["command"][1] == "mark"]


def test_pid_marks_that_process_in_every_tracer_before_it_returns(tracer, build, tmp_path):
    target, other = (tracer.start_paused(build("markers.c", "-DUNMARKED"), "serving") for _ in range(2))
    captures = [tmp_path / "one.db", tmp_path / "two.db"]
    attached = [tracer.attach(target.pid, other.pid, capture=capture) for capture in captures]
    for label in ("a\n\x1b[0m'", "x" * 1024):
        step(target)
        assert heapdelta("mark", "--pid", target.pid, label).returncode == 0
    for process, capture in zip(attached, captures, strict=True):
        process.terminate()
        report = tracer.finish(process, capture).report("--pid", target.pid)
        assert (report.labels[1:3], report.deltas) == (["a\n\x1b[0m'", "x" * 1024], [64, 64, 0])
        assert Capture(capture).report("--pid", other.pid).labels == ["start", "end"]


def test_pid_is_the_callers_own_inside_a_namespace(tracer):
    capture = tracer.run("unshare", "-pf", "--mount-proc", "sh", "-c", f"{HEAPDELTA} mark inner --pid 1; :")
    assert capture.report("--from", "inner").process["command"][0] == "sh"


def test_refusals(tracer, build):
    target = tracer.start_paused(build("markers.c"), "serving")
    assert_refused(heapdelta("mark", "x", "--pid", target.pid), "no running tracer", "attach")
    attached = tracer.attach(target.pid)
    assert_refused(heapdelta("mark", "x"), "under no `heapdelta run`", "--pid")
    assert_refused(heapdelta("mark"), "one label")
    assert_refused(heapdelta("mark", "x" * 1025, "--pid", target.pid), "too long")
    attached.send_signal(signal.SIGSTOP)
    wait_until(lambda: state_of(attached.pid) == "T")
    assert_refused(heapdelta("mark", "x", "--pid", target.pid), "no running tracer")
