"""What heapdelta cannot do gets one sentence, before the command starts."""

import os

import pytest
from harness import Capture, assert_refused, heapdelta


def test_no_btf(tracer):
    hide = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none /sys/kernel/btf && exec "$@"', "sh"]
    assert_refused(tracer.try_run("echo", "ran", prefix=hide), "no BTF", "CONFIG_DEBUG_INFO_BTF")


def test_no_such_pid():
    with open("/proc/sys/kernel/pid_max") as limit:
        assert_refused(heapdelta("attach", limit.read().strip()), "no process", "pgrep")


def test_zombie(tracer):
    child = tracer.spawn("true")
    os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
    assert_refused(heapdelta("attach", "-o", tracer.capture, child.pid), "no program to trace")


@pytest.mark.parametrize("path", ["missing/c.db", ".", "/proc/c.db", "fifo"])
def test_unwritable_capture(tracer, tmp_path, path):
    os.mkfifo(tmp_path / "fifo")
    assert_refused(heapdelta("run", "-o", path, "echo", "ran", cwd=tmp_path), "cannot write the capture", "-o")
    assert os.listdir(tmp_path) == ["fifo"]


@pytest.mark.parametrize("symbol", ["nonesuch", "/bin/echo:nonesuch", "libc.so.6:nonesuch"])
def test_no_such_symbol_leaves_an_earlier_capture_alone(tracer, symbol):
    tracer.capture.write_text("earlier")
    assert_refused(tracer.try_run("echo", "ran", options=["--mark-after", symbol]), "no function nonesuch", "nm")
    assert os.listdir(tracer.directory) == ["capture.db"]
    assert tracer.capture.read_text() == "earlier"


def test_no_such_symbol_under_attach(tracer, build):
    target = tracer.start_paused(build("markers.c"), "serving")
    assert_refused(heapdelta("attach", "-o", tracer.capture, "--mark-on", "nonesuch", target.pid), "nonesuch")


def test_no_such_symbol_is_known_only_at_the_end_where_dlopen_could_bring_it(tracer, build):
    plugin = build("plugin.c", "-shared", "-fPIC")
    capture = tracer.run(build("plugin_host.c"), "from_thread", plugin, options=["--mark-on", "nonesuch"], status=125)
    assert "no function nonesuch" in capture.stderr.splitlines()[-1]
    assert not Capture(tracer.capture).report().complete


def test_command_not_found_or_not_runnable(tracer, tmp_path):
    assert_refused(tracer.try_run("no-such-command"), "not found", status=127)
    assert_refused(tracer.try_run(tmp_path), "cannot run", status=126)
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["frobnicate"], "no command"),
        (["run"], "needs a command"),
        (["run", "--frobnicate", "true"], "--frobnicate"),
        (["run", "--every", "soon", "true"], "--every 'soon' is not a time"),
        (["run", "--every", "0", "true"], "out of range"),
        (["run", "--max-blocks", "1,000", "true"], "not a size"),
        (["run", "--max-blocks", "9T", "true"], "out of range"),
        (["run", "--mark-on", "libc.so.6:", "true"], "names no function"),
        (["run", *(f"--mark-on=f{n}" for n in range(33)), "true"], "at most 32"),
        (["attach"], "needs a process"),
        (["attach", "0"], "not a pid"),
        (["attach", "python"], "not a pid"),
        (["report"], "one capture"),
        (["run", "--family", "stack", "true"], "no family 'stack'"),
        (["report", "--format", "xml", "c.db"], "no format 'xml'"),
        (["report", "--top=-1", "c.db"], "negative"),
    ],
)
def test_usage(arguments, words):
    assert_refused(heapdelta(*arguments), words)
