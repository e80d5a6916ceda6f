"""The tracer is killed, stopped and starved. The target never notices, and no capture claims too much."""

import os
import random
import resource
import signal
import time
from pathlib import Path

import pytest
from faults import THREADS, assert_finished_unharmed, fill_map, hash_maps_of, kill_tracer_at_random, leaked_by_round
from harness import FIXTURES, HEAPDELTA, TIMEOUT, Capture, assert_refused, child_of, state_of, wait_until
from pythons import DEBIAN

# Filled in other ways by test_incomplete.py, since the tracer empties them.
HARVESTED = {"changes_0", "changes_1"}
MAPS = """blocks awaited_calls pack_calls deleted holds modules code_pages processes code_ids python_threads
    python_builds threads"""


@pytest.fixture
def busy(build):
    return build("busy.c")


@pytest.mark.parametrize("seed", range(10))
def test_killed_tracer(tracer, busy, seed):
    kill_tracer_at_random(tracer, busy, seed)


def kill_at(tracer, running, call, number):
    """As the tracer is about to make that system call for the Nth time."""
    inject = f"inject={call}:error=EIO:signal=KILL:when={number}"
    tracer.spawn("strace", "-f", "-o", os.devnull, "-e", call, "-e", inject, "-p", running.pid)
    assert running.wait(TIMEOUT) == -signal.SIGKILL


@pytest.mark.kernel
def test_signal_that_is_being_delivered_survives_the_tracer(tracer, busy):
    """Nearly every stop that the tracer lets go on is one for a signal."""
    for number in 30, 71:
        running = tracer.run_paused(busy, "rounds", 8, 0, options=["--no-heap"])
        kill_at(tracer, running, "ptrace", number)
        assert_finished_unharmed(running)


@pytest.mark.parametrize(("call", "number"), [("pwrite64", 3), ("pwrite64", 40), ("ftruncate", 1)])
def test_tracer_that_dies_inside_a_commit(tracer, busy, call, number):
    running = tracer.run_paused(busy, "rounds", THREADS, 1)
    wait_until(lambda: leaked_by_round(tracer.capture))
    kill_at(tracer, running, call, number)
    assert_finished_unharmed(running)
    assert Path(f"{tracer.capture}-journal").stat().st_size
    assert "unfinished" in Capture(tracer.capture).report("--top", 1).warnings
    assert set(leaked_by_round(tracer.capture)) == {300}


def test_tracer_that_is_stopped_for_ten_seconds(tracer, busy, tmp_path):
    held = tracer.run_paused(busy, "rounds", THREADS, 20)
    free = tracer.start_paused(busy, "rounds", THREADS, 100)
    attached = tracer.attach(free.pid, capture=tmp_path / "attached.db")
    for process in held, attached:
        process.send_signal(signal.SIGSTOP)
    time.sleep(10)
    unheld_rounds = assert_finished_unharmed(free)
    for process in held, attached:
        process.send_signal(signal.SIGCONT)
    rounds = assert_finished_unharmed(held)
    assert (held.wait(TIMEOUT), attached.wait(TIMEOUT)) == (0, 0)
    assert Capture(tracer.capture).check("--max-growth", "1T").status == 0
    assert leaked_by_round(tracer.capture) == [300] * rounds
    # Nothing held its children, and they were gone before the tracer woke.
    assert unheld_rounds > 10
    assert "process-missed" in Capture(tmp_path / "attached.db").report("--top", 1).warnings


def test_target_that_is_stopped_stays_so_after_the_tracer_and_goes_on_when_told(tracer, busy):
    running = tracer.run_paused(busy, "rounds", THREADS, 1)
    target = child_of(running)
    os.kill(target, signal.SIGSTOP)
    time.sleep(0.2)
    running.kill()
    wait_until(lambda: state_of(target) == "T")
    os.kill(target, signal.SIGCONT)
    assert_finished_unharmed(running)


def test_target_that_dies_inside_a_call(tracer, busy):
    report = tracer.run(busy, "dies_inside_realloc", status=128 + signal.SIGSEGV).report()
    assert (report.complete, report.labels, report.deltas) == (True, ["start", "begin", "end"], [0, 1 << 20])


@pytest.mark.parametrize("seed", range(4))
def test_target_that_is_killed_at_any_moment(tracer, busy, seed):
    running = tracer.run_paused(busy, "rounds", THREADS, 0)
    time.sleep(random.Random(seed).uniform(0.05, 0.3))
    os.kill(child_of(running), signal.SIGKILL)
    assert running.wait(TIMEOUT) == 128 + signal.SIGKILL
    assert Capture(tracer.capture).check("--max-growth", "1T").status == 0
    *whole, last = leaked_by_round(tracer.capture)
    assert (set(whole) <= {300}, last in (0, 100, 200, 300)) == (True, True)


def run_every_map(tracer, build, disturb, **options):
    libraries = build("plugin.c", "-shared", "-fPIC", "-DMARKS"), build("handle_library.cc", "-shared", "-fPIC")
    command = DEBIAN, "-S", FIXTURES / "every_map.py", *libraries
    running = tracer.run_paused(*command, options=["--max-blocks", 20000], **options)
    disturb(running.pid)
    stdout, stderr = running.communicate(".", timeout=TIMEOUT)
    assert stdout == "child ended with 0\n", stderr
    return Capture(tracer.capture).report("--family", "heap")


def assert_right_or_incomplete(report):
    if not report.complete:
        return
    parent, child = report.processes
    sizes = [{site["delta_bytes"] for site in process["window"]["sites"]} for process in (parent, child)]
    graphs = next(handle for handle in parent["handles"] if handle["type"] == "TF_Graph")
    assert [marker["label"] for marker in parent["markers"]] == ["start", "begin", "plugin", "end"]
    assert (graphs["live"], graphs["misuses"]) == (1, 1)
    assert ({12345, 23456, 1000} <= sizes[0], 34567 in sizes[1]) == (True, True) or "stack-cut" in report.warnings


def test_list_of_maps_is_whole(tracer, build):
    names = set()
    report = run_every_map(tracer, build, lambda pid: names.update(hash_maps_of(pid)))
    assert (names - HARVESTED, report.complete, "stack-cut" in report.warnings) == (set(MAPS.split()), True, False)
    assert_right_or_incomplete(report)


@pytest.mark.parametrize("name", MAPS.split())
def test_full_map(tracer, build, name):
    assert_right_or_incomplete(run_every_map(tracer, build, lambda pid: fill_map(pid, name)))


def test_too_many_awaited_calls(tracer, busy):
    report = tracer.run(busy, "deep", 70_000, options=["--mark-after", "recurse", "--top", 1]).check(
        "--max-growth", "1T"
    )
    assert "too many were in progress" in report.doubts


@pytest.mark.parametrize("spare", [0, 1, 3, 33, 36])
def test_descriptors_run_out(tracer, build, spare):
    def lower_the_limit(pid):
        limit = max(map(int, os.listdir(f"/proc/{pid}/fd"))) + 1 + spare
        resource.prlimit(pid, resource.RLIMIT_NOFILE, (limit, limit))

    report = run_every_map(tracer, build, lower_the_limit)
    assert not report.complete
    assert {"descriptors", "unfinished"} & set(report.warnings)


def test_too_few_descriptors_are_refused_at_the_start(tracer):
    tracer.capture.write_text("earlier")
    assert_refused(tracer.try_run("echo", "ran", prefix=["prlimit", "--nofile=100"]), "open files", "192")
    assert tracer.capture.read_text() == "earlier"


def test_full_disk_at_the_start_leaves_an_earlier_capture(tracer):
    script = """mount -t tmpfs -o size=16k none "$0" && cd "$0" && echo earlier >c.db &&
        "$1" run -o c.db -- echo ran; status=$?; ls; cat c.db; exit $status"""
    result = tracer.spawn("unshare", "--mount", "sh", "-c", script, tracer.directory, HEAPDELTA)
    stdout, stderr = result.communicate(timeout=TIMEOUT)
    assert (result.returncode, stdout, "disk is full" in stderr) == (125, "c.db\nearlier\n", True)


def test_capture_that_cannot_grow_keeps_its_closed_intervals(tracer, busy):
    running = tracer.run_paused(busy, "rounds", THREADS, 1)
    wait_until(lambda: len(leaked_by_round(tracer.capture)) > 10)
    size = tracer.capture.stat().st_size
    resource.prlimit(running.pid, resource.RLIMIT_FSIZE, (size, size))
    wait_until(lambda: "TracerPid:\t0" in Path(f"/proc/{child_of(running)}/status").read_text())
    assert_finished_unharmed(running)
    assert running.wait(TIMEOUT) == 125
    assert "unfinished" in Capture(tracer.capture).report("--top", 1).warnings
    assert set(leaked_by_round(tracer.capture)) == {300}


def test_tracer_keeps_to_its_memory(tracer, busy):
    capture = tracer.run(busy, "new_stacks", options=["--max-memory", "64M", "--buffer", "1M"])
    assert (capture.stdout, "--max-memory" in capture.check("--max-growth", "1T").doubts) == ("let go\n", True)
