"""`system`. Outside a guest it probes only a private copy of libc."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from harness import HEAPDELTA, LIBC, assert_refused, child_of, heapdelta, step, wait_until


@pytest.fixture
def tree(build):
    return build("tree.c", "-DUNMARKED")


def start(tracer, *options):
    return tracer.start("system", "-o", tracer.capture, *options)


def kept_by_command(report, word):
    return {
        process["command"][-1]: process["window"]["kept_bytes"]
        for process in report.processes
        if process["command"][1:2] == [word]
    }


def test_one_library_counts_present_and_future_processes_and_ranks_them(tracer, build, tree):
    libc, private = tracer.private_libc()
    present = tracer.start_paused(build("markers.c"), "serving", env=private)
    system = start(tracer, "--lib", libc)
    step(present, "....")
    subprocess.run([tree, "family"], env=private, check=True)
    subprocess.run([tree, "keeps", "999"], check=True)
    capture = tracer.stop(system)
    report = capture.report()
    assert report.complete, report.warnings
    assert report.process_deltas == [300, 256, 200, 100]
    assert report.processes[0]["window"]["sites"][0]["frames"][0]["function"] == "keeps"
    assert capture.stderr.index("tree keeps 300") < capture.stderr.index("serving")
    step(present)


@pytest.mark.parametrize(
    ("globs", "sizes"),
    [
        (["worker"], {"1"}),
        (["work*"], {"1", "2"}),
        (["*-[0-9]"], {"2"}),
        (["?orker", "other"], {"1", "3"}),
        (["a-name-that-is-too-long"], {"4"}),
        (["*[![:alpha:]]*"], {"2", "4"}),
    ],
)
def test_comm(tracer, tree, globs, sizes):
    libc, private = tracer.private_libc()
    system = start(tracer, "--lib", libc, *(f"--comm={glob}" for glob in globs))
    for size, name in enumerate(["worker", "worker-2", "other", "a-name-that-is-too-long"], 1):
        subprocess.run([shutil.copy(tree, tracer.directory / name), "keeps", str(size)], env=private, check=True)
    assert kept_by_command(tracer.stop(system).report(), "keeps") == {size: int(size) for size in sizes}


def test_process_that_comes_to_match_is_joined(tracer, tree):
    libc, private = tracer.private_libc()
    system = start(tracer, "--lib", libc, "--comm", "renamed")
    target = tracer.start_paused(tree, "renames", "renamed", env=private)
    wait_until(lambda: heapdelta("mark", "found", "--pid", target.pid).returncode == 0)
    target.communicate(".")
    assert tracer.stop(system).report().process_deltas == [100]


@pytest.fixture
def cgroup(tracer):
    top = next(path for path in map(Path, ["/sys/fs/cgroup/unified", "/sys/fs/cgroup"]) if path.is_dir())
    path = top / f"heapdelta-test-{os.getpid()}"
    (path / "inner").mkdir(parents=True)
    tracer.callback(path.rmdir)
    tracer.callback((path / "inner").rmdir)
    return path


@pytest.mark.kernel
def test_cgroup(tracer, build, tree, cgroup):
    libc, private = tracer.private_libc()
    inside = "sh", "-c", f'echo $$ >{cgroup}/inner/cgroup.procs && exec "$@"', "sh"
    present = tracer.start_paused(*inside, build("markers.c"), "serving", env=private)
    outside = tracer.start_paused(build("markers.c"), "serving", env=private)
    system = start(tracer, "--lib", libc, "--cgroup", f"/{cgroup.name}")
    step(present)
    step(outside)
    subprocess.run([*inside, tree, "keeps", "100"], env=private, check=True)
    subprocess.run([tree, "keeps", "200"], env=private, check=True)
    assert tracer.stop(system).report().process_deltas == [100, 64]


def test_more_processes_than_slots(tracer, tree):
    libc, private = tracer.private_libc()
    system = start(tracer, "--lib", libc, "--comm", "tree")
    subprocess.run([tree, "many_forks", "9000"], env=private, check=True)
    report = tracer.stop(system).report("--top", 1)
    assert (report.complete, report.process_deltas) == (True, list(range(9000, 0, -1)))


def test_three_tracers_on_one_target(tracer, build):
    libc, private = tracer.private_libc()
    captures = [tracer.directory / name for name in ("system.db", "attach.db")]
    running = tracer.run_paused("env", f"LD_LIBRARY_PATH={private['LD_LIBRARY_PATH']}", build("markers.c"), "serving")
    pid = child_of(running)
    others = [tracer.start("system", "-o", captures[0], "--lib", libc), tracer.attach(pid, capture=captures[1])]
    step(running, "...")
    for process, capture in zip(others, captures, strict=True):
        process.terminate()
        assert tracer.finish(process, capture).report().process_deltas == [192]
    step(running)
    assert tracer.finish(running).report().delta_under("leak") == 256


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--lib", "/no/such/file"], ["--lib cannot read"]),
        (["--lib", "/bin/true"], ["no allocator"]),
        (["--lib", "/no/such/file", "--cgroup", "/usr"], ["no cgroup"]),
        (["--lib", "/no/such/file", "--comm", "x*" * 12, "--comm", "x*" * 12, "--comm", "x*" * 12], ["too long"]),
        (["--lib", "/no/such/file", "1234"], ["takes no '1234'"]),
    ],
)
def test_refusals(tracer, options, words):
    assert_refused(heapdelta("system", "-o", tracer.capture, *options), *words)


@pytest.mark.guest
def test_every_process_but_itself(tracer, build, tree):
    present = tracer.start_paused(build("markers.c"), "serving")
    system = start(tracer)
    step(present, "....")
    subprocess.run([tree, "family"], check=True)
    subprocess.run([tree, "marks_and_keeps", "400"], check=True)
    assert heapdelta("mark", "outside", "--pid", present.pid).returncode == 0
    subprocess.run([build("lives.c"), "execs_under_seccomp", tree, "keeps", "500"], check=True)
    capture = tracer.stop(system)
    report = capture.report()
    kept = [process["window"]["kept_bytes"] for process in report.processes if "tree" in process["command"][0]]
    assert kept == [500, 400, 300, 200, 100, 0]
    assert [marker["label"] for marker in report.of(present.pid)["markers"]][-2:] == ["outside", "end"]
    assert report.processes[0]["pid"] == present.pid  # steady growth comes first
    assert os.getpid() in [process["pid"] for process in report.processes]
    assert system.pid not in [process["pid"] for process in report.processes]
    assert capture.report("--from", "before", "--to", "after").process_deltas == [400]


@pytest.mark.guest
def test_new_allocator_is_probed_when_it_appears(tracer, build, tree):
    system = start(tracer, "--comm", "tree", "--comm", "markers")
    subprocess.run([tree, "keeps", "100"], check=True)
    preload = {**os.environ, "LD_PRELOAD": "libjemalloc.so.2"}
    late = tracer.start_paused(build("markers.c"), "serving", env=preload)
    assert heapdelta("mark", "armed", "--pid", late.pid).returncode == 0
    late.communicate("..")
    subprocess.run([tree, "keeps", "200"], env=preload, check=True)
    report = tracer.stop(system).report()
    assert {warning["message"].split(":")[0] for warning in report.data["warnings"]} == {f"pid {late.pid}"}
    assert list(report.warnings) == ["library-late"]
    assert report.delta_under("leak", report.of(late.pid)["window"]) == 128
    assert sorted(report.delta_under("keeps", process["window"]) for process in report.processes) == [0, 100, 200]


@pytest.mark.guest
def test_container_with_a_libc_of_its_own_and_a_killed_tracer(tracer, build):
    root = tracer.directory / "root"
    for file in (LIBC, "/lib64/ld-linux-x86-64.so.2"):
        (root / file[1:]).parent.mkdir(parents=True)
        shutil.copy(file, root / file[1:])
    shutil.copy(build("markers.c"), root)
    target = tracer.start_paused("unshare", "--pid", "--mount", "--kill-child", "--root", root, "/markers", "serving")
    system = start(tracer, "--comm", "markers")
    step(target, "..")
    report = tracer.stop(system).report()
    assert (report.complete, report.delta_under("leak")) == (True, 128)
    system = tracer.spawn(HEAPDELTA, "system", "-o", tracer.capture)
    assert system.stderr.readline() == "heapdelta: ready\n"
    system.send_signal(signal.SIGKILL)
    step(target, "..")
