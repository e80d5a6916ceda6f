"""Descendants, under run and under attach."""

import contextlib
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from harness import FIXTURES, HEAPDELTA, Capture, child_of, state_of, step, wait_until

CLONE_VM = 0x100


@pytest.fixture
def tree(build):
    return build("tree.c")


@pytest.mark.kernel
def test_parent_fork_and_exec_each_report_their_own(tracer, tree):
    capture = tracer.run(tree, "family")
    report = capture.report()
    parent, forked, before_exec, execed = report.processes
    assert report.complete
    assert report.process_deltas == [100, 200, 0, 300]
    assert (forked["parent_pid"], execed["parent_pid"], execed["pid"]) == (parent["pid"],) * 2 + (before_exec["pid"],)
    assert (forked["command"], execed["command"]) == (parent["command"], ["tree", "keeps", "300"])
    rows = capture.stderr.splitlines()[4:8]
    assert [row.split()[1] for row in rows] == ["300", "200", "100", "0"]


@pytest.mark.kernel
def test_vfork_child_allocates_in_its_parents_heap(tracer, tree):
    report = tracer.run(tree, "vforks").report()
    assert (report.complete, report.process_deltas) == (True, [150, 300])


@pytest.mark.parametrize(("flags", "deltas"), [(0, [100, 200]), (CLONE_VM | signal.SIGCHLD, [300])])
def test_clone(tracer, tree, flags, deltas):
    report = tracer.run(tree, "clones", int(flags)).report()
    assert (report.complete, report.process_deltas) == (True, deltas)


def kernel_entries(pid):
    """How many entries each of a tracer's hash maps has."""
    counts = {}
    for info in Path(f"/proc/{pid}/fdinfo").iterdir():
        fields = {}
        with contextlib.suppress(FileNotFoundError):  # one that has just been closed
            fields = dict(line.split(":\t", 1) for line in info.read_text().splitlines() if ":\t" in line)
        if fields.get("map_type") == "1":
            show, dump = (
                json.loads(subprocess.check_output(["/usr/sbin/bpftool", "-j", "map", verb, "id", fields["map_id"]]))
                for verb in ("show", "dump")
            )
            counts[show["name"]] = len(dump)
    return counts


def descriptors_of(pid):
    """Less those of plain files, which are opened once for each library whose frames are named."""
    return sum(not link.is_file() for link in Path(f"/proc/{pid}/fd").iterdir())


def test_thousand_short_processes_leave_nothing_behind(tracer, tree):
    running = tracer.run_paused(tree, "many", 1000)
    descriptors, entries = descriptors_of(running.pid), kernel_entries(running.pid)
    step(running)
    wait_until(lambda: descriptors_of(running.pid) <= descriptors + 1)  # the namer's channel
    wait_until(lambda: kernel_entries(running.pid) == entries)
    assert entries["processes"] == 1
    running.stdin.write(".")
    capture = tracer.finish(running)
    report = capture.report()
    assert report.complete
    assert [delta for delta in report.process_deltas if delta] == list(range(1, 1001))
    assert len(capture.stderr.splitlines()) < 80


@pytest.mark.guest
def test_named_probes_of_a_killed_tracer_are_deleted_by_the_next(tracer, tree):
    listing = "unshare", "--mount", "sh", "-c", "mount -t tracefs none /mnt && cat /mnt/uprobe_events"
    running = tracer.run_paused(tree, "many", 3)
    running.kill()
    assert running.communicate("..")[0] == "paused\n"
    assert bool(subprocess.check_output(listing)) == os.uname().release.startswith("6.1.")
    assert tracer.run(tree, "many", 20, input="..").report().process_deltas[2::2] == list(range(1, 21))
    assert subprocess.check_output(listing) == b""


def test_reused_pid_is_another_process(tracer, tree):
    report = tracer.run(tree, "reuses_pid", prefix=["unshare", "--pid", "--fork", "--mount-proc"]).report()
    assert [process["pid"] for process in report.processes[1:]] == [77, 77, 77]
    assert (report.complete, report.process_deltas) == (True, [0, 100, 200, 300])


def test_parents_and_shells_see_what_they_would_untraced(tracer, tree):
    script = f"{tree} child_stops; echo $?; sh -c 'kill -9 $$'; echo $?; (exit 3) & wait $!; echo $?; yes | head -1"
    assert tracer.run("bash", "-mc", script).stdout == "0\n137\n3\ny\n"


def test_daemon_outlives_the_command_and_is_let_go(tracer, tree):
    running = tracer.run_paused(tree, "leaves_daemon")
    assert running.wait() == 0
    report = Capture(tracer.capture).report()
    assert (report.complete, report.process_deltas, report.process["outlived_tracing"]) == (True, [0, 200], True)
    assert "TracerPid:\t0\n" in Path(f"/proc/{report.process['pid']}/status").read_text()
    step(running)


def test_killed_tracer_leaves_the_tree_running(tracer, tree):
    running = tracer.run_paused(tree, "many", 300)
    running.stdin.write("..")
    running.stdin.flush()
    wait_until(lambda: counted(tracer.capture) > 2)
    running.kill()
    assert running.communicate()[0] == "paused\n"


def test_duration_lets_go_of_the_tree(tracer, tree):
    running = tracer.run_paused(tree, "has_children", options=["--duration", "200ms"])
    command = child_of(running)
    wait_until(lambda: "TracerPid:\t0\n" in Path(f"/proc/{command}/status").read_text())
    running.communicate("..")
    assert (running.returncode, Capture(tracer.capture).report().process_deltas) == (0, [0, 0])


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_python_multiprocessing(tracer, method):
    capture = tracer.run(sys.executable, FIXTURES / "workers.py", method)
    workers = capture.scenario("--family", "heap").processes
    assert capture.stdout == "[0, 0]\n"
    assert sorted(worker["window"]["sites"][0]["delta_bytes"] for worker in workers) == [1_000_001, 2_000_002]


@pytest.mark.kernel
def test_threads_go_on_after_their_leaders_exit(tracer, build, tree):
    capture = tracer.run(tree, "leaders_exit", build("plugin.c", "-shared", "-fPIC", "-DMARKS"), input=".")
    report = capture.report("--pid", capture.report().processes[0]["pid"])
    assert report.complete, report.warnings
    assert report.site_of(12345)["frames"][0]["function"] == "inherit"
    assert report.labels == ["start", "begin", "plugin", "end"]


@pytest.mark.kernel
def test_no_call_is_lost_or_doubled_while_the_leader_exits(tracer, tree):
    report = tracer.run(tree, "leader_exits_under_load").report()
    assert (report.complete, report.delta_under("busy")) == (True, 60_000)


def test_attach_after_the_leader_has_exited(tracer, build, tree):
    target = tracer.start_paused(tree, "leaders_exit", build("plugin.c", "-shared", "-fPIC"))
    assert state_of(target.pid) == "Z"
    attached = tracer.attach(target.pid, options=["--no-children"])
    target.communicate(".")
    report = tracer.finish(attached).report()
    assert (report.complete, report.site_of(12345)["delta_blocks"]) == (True, 1)


def test_leader_that_exits_under_attach_is_told_of_and_replaced(tracer, build, tree):
    target = tracer.start_paused(tree, "leaders_exit", build("plugin.c", "-shared", "-fPIC"), "pauses first")
    attached = tracer.attach(target.pid, options=["--no-children"])
    step(target)
    target.communicate(".")
    report = tracer.finish(attached).report()
    assert (report.complete, report.site_of(12345)["delta_blocks"]) == (False, 1)
    assert "leader-exited" in report.warnings


def counted(capture):
    return len(json.loads(Capture(capture).text("--format", "json"))["processes"])


@pytest.mark.kernel
def test_attach_takes_in_present_and_future_children(tracer, tree):
    target = tracer.start_paused(tree, "has_children")
    attached = tracer.attach(target.pid)
    step(target)
    wait_until(lambda: counted(tracer.capture) == 3)
    target.communicate(".")
    report = tracer.finish(attached).report()
    assert (report.complete, list(report.warnings)) == (True, ["joined-late"])
    assert report.process_deltas == [100, 200, 300]


def test_child_too_brief_for_attach_is_said_to_be_missed(tracer, tree):
    target = tracer.start_paused(tree, "many", 2)
    attached = tracer.attach(target.pid)
    attached.send_signal(signal.SIGSTOP)
    target.communicate("..")
    attached.send_signal(signal.SIGCONT)
    report = tracer.finish(attached).report()
    assert not report.complete
    assert "process-missed" in report.warnings
    assert [process["command"][1:] for process in report.processes] == [["many", "2"], ["keeps", "1"], ["keeps", "2"]]


def test_children_lost_to_a_full_ring_are_counted(tracer, tree):
    target = tracer.start_paused(tree, "many", 400)
    attached = tracer.attach(target.pid, options=["--buffer", "64k"])
    attached.send_signal(signal.SIGSTOP)
    target.communicate("..")
    attached.send_signal(signal.SIGCONT)
    report = tracer.finish(attached).report()
    lost = sum(warning["count"] for warning in report.data["warnings"] if warning["code"] == "process-lost")
    assert len({process["pid"] for process in report.processes}) - 1 + lost in (400, 401)  # one may lack its exec


def test_tracer_that_is_the_targets_child_skips_itself(tracer):
    subprocess.run(["sh", "-c", f"{HEAPDELTA} attach --duration 10ms -o {tracer.capture} $$; :"], check=True)
    assert [process["command"][0] for process in Capture(tracer.capture).report().processes] == ["sh"]


def test_without_ptrace_the_command_is_exact_and_free(tracer, build):
    capture = tracer.run(build("heap.c"), "freed_later", options=["--no-ptrace"])
    assert (capture.scenario().deltas, capture.scenario().warnings) == ([1030, 0, -1000], {})
    status = tracer.run("sh", "-c", "exec grep TracerPid /proc/self/status", options=["--no-ptrace"])
    assert status.stdout == "TracerPid:\t0\n"
    assert tracer.try_run("no-such-command", options=["--no-ptrace"]).returncode == 127
    assert tracer.try_run("false", options=["--no-ptrace"]).returncode == 1


@pytest.mark.parametrize("seed", [1, 2, 3])
@pytest.mark.parametrize("command", ["run", "system"])
def test_random_tree(tracer, build, command, seed):
    """Threads fork, spawn and exec side by side, and some processes are killed."""
    program = build("random_tree.c", "-DUNMARKED"), "from", str(seed), "1"
    if command == "run":
        capture = tracer.run(*program)
        printed = capture.stdout
    else:
        libc, private = tracer.private_libc()
        system = tracer.start("system", "-o", tracer.capture, "--lib", libc)
        printed = subprocess.check_output(program, env=private, text=True)
        capture = tracer.stop(system)
    report = capture.report()
    kept = [delta // 1_000_000 for delta in report.process_deltas]  # the rest is what libc keeps for each thread
    assert report.complete, report.warnings
    assert sorted(filter(None, kept)) == sorted(map(int, printed.split()))
    assert len(printed.split()) > 50
