"""The command behaves as it does untraced."""

import os
import pty
import signal
import subprocess
import sys

import pytest
from harness import HEAPDELTA, Capture, child_of, state_of, step, wait_until


def test_streams_and_status_pass_through(tracer):
    capture = tracer.run("sh", "-c", 'read x; echo "out $x"; echo err >&2; exit 3', input="in\n", status=3)
    assert capture.stdout == "out in\n"
    assert capture.stderr.startswith("err\n")
    assert capture.stderr.splitlines()[-1] == "heapdelta: the command failed with status 3"


def test_command_inherits_what_it_would_untraced(tracer):
    def prepare():
        signal.signal(signal.SIGUSR1, signal.SIG_IGN)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])
        os.close(0)

    with open(os.devnull) as extra:
        options = {"preexec_fn": prepare, "pass_fds": [extra.fileno()]}
        for command in (
            ["grep", "-E", "^(Sig(Blk|Ign)|Umask)", "/proc/self/status"],
            ["cat", "/proc/self/limits", "/proc/self/environ"],
            ["ls", "/proc/self/fd"],
        ):
            assert tracer.run(*command, **options).stdout == subprocess.check_output(command, text=True, **options)


def test_output_ends_when_the_command_closes_it(tracer):
    running = tracer.spawn(HEAPDELTA, "run", "-o", tracer.capture, "sh", "-c", "exec >&-; read x")
    assert running.stdout.read() == ""
    running.communicate("\n")
    assert running.returncode == 0


@pytest.mark.parametrize("number", [0, signal.SIGKILL, signal.SIGSEGV])
def test_death_is_an_end_like_any_other(tracer, build, number):
    capture = tracer.run(build("lives.c"), "ends_abruptly", int(number), status=128 + number if number else 0)
    report = capture.report()
    assert (report.complete, report.labels, report.deltas) == (True, ["start", "begin", "end"], [0, 100])


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGWINCH, signal.SIGRTMIN + 1])
def test_signal_arrives_once(tracer, build, send, number):
    running = tracer.run_paused(build("lives.c"), "tells_signals", int(number), start_new_session=True)
    send(running.pid, number)
    assert running.stdout.readline() == "signal\n"
    running.stdin.write(".")
    assert tracer.finish(running).stdout == ""


def test_command_can_be_stopped_and_continued(tracer, build):
    running = tracer.run_paused(build("markers.c"), "serving")
    os.kill(child_of(running), signal.SIGSTOP)
    wait_until(lambda: state_of(child_of(running)) in "tT")
    os.kill(child_of(running), signal.SIGCONT)
    step(running)
    assert tracer.finish(running).report().delta_under("leak") == 64


def test_terminal_and_job_control_work(tracer):
    pid, terminal = pty.fork()
    if not pid:
        os.execve("/bin/bash", ["bash", "--norc", "--noediting", "-i"], {**os.environ, "PS1": "", "HISTFILE": ""})
    tracer.callback(os.waitpid, pid, 0)
    tracer.callback(os.close, terminal)

    def type_until(keys, expected):
        os.write(terminal, keys.encode())
        seen = b""
        while expected.encode() not in seen:
            seen += os.read(terminal, 4096)

    script = 'test -t 0 && test -t 1 && echo on-$((1+1)); while read x; do echo "got-$x"; done'
    type_until(f"{HEAPDELTA} run -o {tracer.capture} -- sh -c '{script}'\n", "on-2")
    type_until("\x1a", "Stopped")
    type_until("fg\n", "run -o")
    type_until("more\n", "got-more")
    type_until("\x03", "killed by signal 2")
    type_until("echo status-$?\n", "status-130")
    assert Capture(tracer.capture).report().complete


def test_holding_at_dlopen_shows_the_program_no_signal(tracer, build):
    plugin = build("plugin.c", "-shared", "-fPIC")
    assert (
        tracer.run(build("plugin_host.c"), "watching_signals", plugin, plugin).scenario().delta_under("first") == 2000
    )


@pytest.mark.parametrize("scenario", ["execs", pytest.param("execs_from_thread", marks=pytest.mark.kernel)])
def test_exec_begins_another_process(tracer, build, scenario):
    report = tracer.run(build("lives.c"), scenario, build("heap.c"), "freed_later").report()
    first, second = report.processes
    assert report.complete
    assert first["pid"] == second["pid"]
    assert (first["command"][1], second["command"][1]) == (scenario, "freed_later")
    assert 100 in [site["delta_bytes"] for site in first["window"]["sites"]]
    assert second["window"]["delta_bytes"] == 30


def test_duration_ends_the_tracing_but_not_the_command(tracer, build):
    running = tracer.run_paused(build("markers.c"), "serving", options=["--duration", "100ms"])
    wait_until(lambda: '"label":"end"' in Capture(tracer.capture).text("--format", "json"))
    step(running)
    assert tracer.finish(running).report().delta_under("leak") == 0


def test_capture_is_named_for_the_command_and_private(tracer, tmp_path):
    subprocess.run([HEAPDELTA, "run", "true"], cwd=tmp_path, check=True, capture_output=True)
    (capture,) = tmp_path.iterdir()
    assert capture.name == f"heapdelta-true-{Capture(capture).report().process['pid']}.db"
    assert capture.stat().st_mode & 0o777 == 0o600


def test_no_file_comes_and_goes_beside_the_capture_while_the_command_runs(tracer):
    script = """if True:
        import os, time
        listings, end = set(), time.monotonic() + 1
        while time.monotonic() < end:
            os.environ["HEAPDELTA_MARK"] = "turn"
            listings.update(frozenset(os.listdir()) for _ in range(100))
        print(len(listings))
    """
    assert tracer.run(sys.executable, "-c", script, options=["--no-heap"], cwd=tracer.directory).stdout == "1\n"
    assert os.listdir(tracer.directory) == ["capture.db"]
