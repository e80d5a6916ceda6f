"""With the real sudo."""

import pytest
from harness import Capture, assert_refused
from nobody import NOBODY, as_nobody


@pytest.mark.parametrize("start", ["sudo ./heapdelta run", "./heapdelta run --sudo"])
def test_command_and_capture_belong_to_the_caller(home, start):
    result = as_nobody(home, f"{start} -o c.db -- id")
    assert result.returncode == 0, result.stderr
    assert result.stdout == as_nobody(home, "id").stdout
    assert (home / "c.db").stat().st_uid == NOBODY.pw_uid
    assert as_nobody(home, "./heapdelta report c.db").stdout.startswith("id (pid")


def test_sudo_option_leaves_the_command_its_environment_streams_and_status(home):
    result = as_nobody(home, "./heapdelta run --sudo -o c.db -- env")
    assert result.stdout == as_nobody(home, "env").stdout
    result = as_nobody(home, "./heapdelta run --sudo -o c.db -- sh -c 'read x; echo $x >&7; exit 9' 7>&1", input="hi\n")
    assert (result.returncode, result.stdout) == (9, "hi\n")
    assert result.stderr.splitlines()[-1] == "heapdelta: the command failed with status 9"


def test_command_not_found_under_sudo_points_to_the_option(home):
    assert_refused(as_nobody(home, "sudo ./heapdelta run -o c.db -- fixture freed_later"), "--sudo", status=127)
    assert as_nobody(home, "./heapdelta run --sudo -o c.db -- fixture freed_later").returncode == 0
    assert Capture(home / "c.db").scenario().deltas == [1030, 0, -1000]


def test_sudo_option_passes_on_a_refusal(home):
    assert_refused(as_nobody(home, "./heapdelta run --sudo -o missing/c.db -- echo ran"), "cannot write the capture")


def test_attach_with_the_sudo_option(home):
    result = as_nobody(home, "./heapdelta attach --sudo --duration 10ms -o c.db $$; exit $?")
    assert result.returncode == 0, result.stderr
    assert (home / "c.db").stat().st_uid == NOBODY.pw_uid


@pytest.mark.parametrize("line", ["./heapdelta run -- echo ran", "./heapdelta attach $$; exit $?", "./heapdelta watch"])
def test_no_rights(home, line):
    assert_refused(as_nobody(home, line), "no right", "--sudo")


@pytest.mark.parametrize("start", ["sudo ./heapdelta run", "./heapdelta run --sudo --no-ptrace"])
def test_unprivileged_command_places_markers(home, start):
    result = as_nobody(home, f"{start} -o c.db -- sh -c './heapdelta mark one && ./heapdelta mark two && exit 9'")
    assert result.returncode == 9, result.stderr
    assert Capture(home / "c.db").report("--from", "one").labels == ["one", "two", "end"]


def test_another_user_places_no_marker(tracer, build, home):
    target = tracer.start_paused(build("markers.c"), "serving")
    attached = tracer.attach(target.pid)
    assert_refused(as_nobody(home, f"./heapdelta mark x --pid {target.pid}"), "another user")
    assert tracer.stop(attached).report().labels == ["start", "end"]


def test_duration_with_the_sudo_option_keeps_the_status(home):
    assert as_nobody(home, "./heapdelta run --sudo --duration 1ms -o c.db -- sh -c 'sleep .3; exit 9'").returncode == 9


@pytest.mark.parametrize("start", ["sudo ./heapdelta run", "./heapdelta run --sudo"])
def test_sampling(home, start):
    assert as_nobody(home, f"{start} --sample 1 -o c.db -- bin/fixture freed_later").returncode == 0
    assert (Capture(home / "c.db").scenario().deltas, Capture(home / "c.db").scenario().warnings) == (
        [1030, 0, -1000],
        {},
    )
