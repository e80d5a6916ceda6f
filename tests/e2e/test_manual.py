"""Runs each command that the manual shows, in a folder and a pid namespace that have what it speaks of."""

import os
import re
import shutil
import sqlite3
import subprocess

import pytest
from harness import HEAPDELTA, ROOT, TIMEOUT, released_capture, require_root
from pythons import DEBIAN

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
LINES = sorted(
    {
        re.sub(r"\s+# .*", "", line)
        for page in PAGES
        if page.name != "ci.md"  # test_recipes.py has those
        for block in re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL)
        for line in block.splitlines()
    }
)
COMMANDS = [line for line in LINES if line.startswith("heapdelta ")]
# test_install.py, test_package.py, test_watch.py and scripts/fresh-debian cover these.
ELSEWHERE = "scripts/", "make ", "sudo make install", "pip install ", "echo 'OPTIONS=", "sudo systemctl "
SUITE = """
kept = []
def test_first(): pass
def test_reload(): kept.append(bytearray(7 << 20))
def test_more(): pass
def test_still_more(): pass
def test_last(): pass
"""
# The service has the manual's pid. What would go on for ever gets Ctrl-C, and no duration is waited for.
PRELUDE = """
echo 4241 >/proc/sys/kernel/ns_last_pid; (exec -a pytest ./server forever) >/dev/null &
until pgrep -f '^[p]ytest' >/dev/null; do :; done
heapdelta() {
    case "$*" in
    watch* | *--live*) "$HEAPDELTA" "$@" --duration 100ms ;;
    mark*--pid*) "$HEAPDELTA" attach 4242 2> >(grep -m1 ready >ready; cat >/dev/null) &
        until test -s ready; do sleep .01; done; "$HEAPDELTA" "$@" ;;
    *) "$HEAPDELTA" "$@" ;;
    esac
}
"""


def shell(folder, line):
    script = PRELUDE + re.sub(r"--duration \w+", "--duration 100ms", line)
    environment = {"PATH": f"{folder}:{HEAPDELTA.parent}:{os.environ['PATH']}", "HOME": folder, "HEAPDELTA": HEAPDELTA}
    command = "unshare", "--pid", "--fork", "--mount-proc", "bash"
    return subprocess.run(
        command, input=script, cwd=folder, env=environment, capture_output=True, text=True, timeout=TIMEOUT
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory, build):
    require_root()
    folder = tmp_path_factory.mktemp("manual")
    shutil.copy(build("server.c"), folder)
    for name, script in {"pytest": f"{DEBIAN} -m pytest", "python": DEBIAN, "request": "true"}.items():
        (folder / name).write_text(
            f'#!/bin/sh\nPYTEST_DISABLE_PLUGIN_AUTOLOAD=1 PYTEST_PLUGINS=xdist.plugin exec {script} "$@"\n'
        )
        (folder / name).chmod(0o755)
    (folder / "test_io.py").write_text(SUITE)
    (folder / "train.py").write_text("weights = bytearray(1 << 20)\n")
    return folder


@pytest.fixture(scope="module")
def captures(folder):
    made = shell(
        folder,
        """heapdelta run -o capture.db -- pytest && heapdelta attach -o all.db --duration 1s 4242 &&
        mkdir nightly && for copy in suite nightly/1 nightly/2; do cp capture.db $copy.db; done""",
    )
    assert made.returncode == 0, made.stderr
    with sqlite3.connect(released_capture(folder, 4).path.rename(folder / "heapdelta-python-4242.db")) as database:
        for table in "changes", "pool_peaks", "timeline":
            database.execute(f"UPDATE {table} SET instance = 'gpu_0_bfc' WHERE instance = 'cpu'")
    return folder


def assert_runs(folder, line):
    result = shell(folder, line)
    assert result.returncode in ((0, 23) if re.search(r"--max-test-leak|--no-steady", line) else (0,)), result.stderr
    assert "incomplete" not in result.stdout + result.stderr or "./request" in line
    if "handle_request" in line:
        assert "about 64 bytes stay behind each round" in result.stderr
    if "--sample 128k" in line and "--max-test-leak" not in line:
        assert re.search(r"7,340,033 .*test_reload \(test_io.py:4\)", result.stderr)


@pytest.mark.parametrize("line", [line for line in COMMANDS if not line.startswith("heapdelta system")])
def test_command(captures, line):
    assert_runs(captures, line)


@pytest.mark.kernel
def test_service_is_built_for_the_guests(folder):
    assert subprocess.run([folder / "server"]).returncode == 0


@pytest.mark.guest
@pytest.mark.parametrize("line", [line for line in COMMANDS if line.startswith("heapdelta system")])
def test_command_that_probes_every_process(tracer, folder, line):
    assert_runs(folder, line)


def test_no_command_is_left_out():
    assert [line for line in LINES if line not in COMMANDS and not line.startswith(ELSEWHERE)] == []


def test_make_targets_and_scripts_exist():
    text = "".join(page.read_text() for page in PAGES)
    targets = set(re.findall(r"(?:^|`|sudo )make ([a-z][a-z-]+)(?=`| +#|$)", text, re.MULTILINE))
    rules = subprocess.run(["make", "-pRq", "clean"], cwd=ROOT, capture_output=True, text=True).stdout
    assert {"test", "deb", "install"} <= targets <= set(re.search(r"^\.PHONY: (.*)", rules, re.MULTILINE)[1].split())
    assert [name for name in re.findall(r"scripts/[\w./-]*\w", text) if not (ROOT / name).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
        assert target.exists()
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
