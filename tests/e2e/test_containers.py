"""Other namespaces, and files that are not where their names say."""

import os
import shutil
from pathlib import Path

import pytest
from harness import HEAPDELTA, LIBC, Capture, assert_refused, heapdelta, line_of, step

LOADER = "/lib64/ld-linux-x86-64.so.2"


@pytest.fixture
def container(tracer, build):
    """The start of a command that runs in a root which exists only in its own namespaces."""
    script = f"""mount -t tmpfs none "$0" && cd "$0" && mkdir lower upper work root &&
    cp -L --parents {LIBC} {LOADER} lower && cp {build("markers.c")} {build("tree.c")} lower &&
    mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work none root && exec chroot root "$@" """
    (tracer.directory / "mount").mkdir()
    return "unshare", "--pid", "--mount", "--kill-child", "sh", "-c", script, tracer.directory / "mount"


def assert_names_the_leak(report, size):
    frame = report.site_of(size)["frames"][0]
    assert report.complete, report.warnings
    assert (frame["function"], frame["line"]) == ("leak", line_of("markers.c", "leak"))


def test_run_from_outside(tracer, container):
    assert_names_the_leak(tracer.run(*container, "/markers", "serving", input="..").report(), 128)


def test_attach_from_outside(tracer, container):
    target = tracer.start_paused(*container, "/markers", "serving")
    attached = tracer.attach(target.pid)
    target.communicate("...")
    report = tracer.finish(attached).report()
    assert_names_the_leak(report, 192)
    assert report.process["parent_pid"] == target.pid


def test_tree_from_inside(tracer, build):
    report = tracer.run(build("tree.c"), "family", prefix=["unshare", "--pid", "--fork", "--mount-proc"]).report()
    assert (report.complete, report.process_deltas) == (True, [100, 200, 0, 300])
    assert report.processes[0]["parent_pid"] == 1


def test_system_from_inside_reports_only_its_own_namespace(tracer, build):
    libc, private = tracer.private_libc()
    outside = tracer.start_paused(build("markers.c"), "serving", env=private)
    script = f"""{HEAPDELTA} system --lib {libc} -o {tracer.capture} & read -r x
    LD_LIBRARY_PATH={Path(libc).parent} {build("tree.c")} keeps 100; kill $!; wait"""
    inside = tracer.spawn("unshare", "--pid", "--kill-child", "--mount-proc", "sh", "-c", script)
    assert inside.stderr.readline() == "heapdelta: ready\n"
    step(outside)
    inside.communicate("\n")
    assert Capture(tracer.capture).report().process_deltas == [100]


def test_proc_of_another_namespace_is_refused(tracer):
    assert_refused(heapdelta("run", "true", prefix=["unshare", "--pid", "--fork"]), "/proc", "mount")


@pytest.mark.parametrize("spoil", [os.unlink, lambda path: os.replace(shutil.copy("/bin/true", f"{path}.new"), path)])
def test_program_and_libc_that_were_deleted_or_replaced(tracer, build, spoil):
    libc, private = tracer.private_libc()
    program = shutil.copy(build("markers.c"), tracer.directory)
    target = tracer.start_paused(program, "serving", env=private)
    spoil(libc)
    spoil(program)
    attached = tracer.attach(target.pid)
    target.communicate("..")
    assert_names_the_leak(tracer.finish(attached).report(), 128)


def test_two_files_that_agree_in_inode_size_and_time(tracer, build):
    script = f"""for n in 1 2; do mkdir $n && mount -t tmpfs none $n && cp -Lp {LIBC} $n; done
    test $(stat -c %i 1/libc.so.6) = $(stat -c %i 2/libc.so.6) &&
    for n in 1 2; do LD_LIBRARY_PATH=$n {build("tree.c")} family; done"""
    report = tracer.run("unshare", "--mount", "sh", "-c", script, cwd=tracer.directory).report()
    assert (report.complete, report.process_deltas[-8:]) == (True, [100, 200, 0, 300] * 2)
