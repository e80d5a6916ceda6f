"""Runs heapdelta, and reads its reports."""

import contextlib
import json
import os
import shutil
import sqlite3
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
FIXTURES = ROOT / "tests" / "fixtures"
HEAPDELTA = Path(os.environ.get("HEAPDELTA", ROOT / "build" / "heapdelta")).resolve()
TENSORFLOW = Path(os.environ.get("TENSORFLOW", ROOT / "build" / "tensorflow")).resolve()
LIBC = "/lib/x86_64-linux-gnu/libc.so.6"
TIMEOUT = 600
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


def heapdelta(*arguments, prefix=(), **options):
    return subprocess.run(
        [*prefix, HEAPDELTA, *(word if isinstance(word, bytes) else str(word) for word in arguments)],
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
        check=False,
        **options,
    )


def require_root():
    if os.geteuid() != 0:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("tracing needs root: run scripts/test")


def installed(name):
    """A folder that `scripts/setup conda` fills."""
    prefix = ROOT / "build" / "conda" / name
    if not prefix.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} needs `scripts/setup conda`")
    return prefix


def line_of(source, tag):
    """The number of a fixture's line that ends in /* LINE: tag */, or in Python `# LINE: tag .`"""
    lines = (FIXTURES / source).read_text().splitlines()
    (number,) = (number for number, line in enumerate(lines, 1) if f"LINE: {tag} " in line)
    return number


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT / 10
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]


def functions(site):
    return [frame["function"] for frame in site["frames"]]


def assert_refused(result, *words, status=125):
    """One sentence, which has these words, and nothing from the command."""
    assert (result.returncode, result.stdout) == (status, ""), result.stderr
    (sentence,) = result.stderr.splitlines()
    assert sentence.startswith("heapdelta: ")
    assert all(word in sentence for word in words), sentence


class Report:
    """A JSON report. Most of its helpers expect one process."""

    def __init__(self, data):
        self.data = data
        self.complete = data["complete"]
        self.warnings = {warning["code"]: warning for warning in data["warnings"]}
        self.processes = data["processes"]
        self.process = self.processes[-1]
        self.process_deltas = [process["window"]["delta_bytes"] for process in self.processes]
        self.window = self.process["window"]
        self.intervals = self.process["intervals"]
        self.labels = [marker["label"] for marker in self.process["markers"]]
        self.deltas = [interval["delta_bytes"] for interval in self.intervals]
        self.handles = {handle["type"]: handle for handle in self.process["handles"]}

    def delta_under(self, function, span=None):
        return sum(site["delta_bytes"] for site in (span or self.window)["sites"] if function in functions(site))

    def of(self, pid):
        """The last image of that pid."""
        return [process for process in self.processes if process["pid"] == pid][-1]

    def site_of(self, size):
        (site,) = (site for site in self.window["sites"] if site["delta_bytes"] == size)
        return site


class Verdict:
    """What `check` gave. Its status, its JSON and its last line always agree."""

    def __init__(self, data, result):
        self.data, self.status, self.violations = data, result.returncode, data["violations"]
        self.found = [(each["rule"], each["test"], each["bytes"] or each["count"]) for each in self.violations]
        self.doubts = " ".join(doubt["message"] for doubt in data["doubts"])
        self.notes = " ".join(data["notes"])
        ending = {0: "no rule is broken", 23: "a rule is broken", 125: "too little was seen to pass"}[self.status]
        assert result.stderr.splitlines()[-1].startswith(f"heapdelta: {ending}")
        assert (data["status"], data["passed"], bool(self.found)) == (self.status, self.status == 0, self.status == 23)


class Capture:
    """A capture, with what the command that made it printed."""

    def __init__(self, path, stdout="", stderr=""):
        self.path, self.stdout, self.stderr = path, stdout, stderr

    def text(self, *options):
        result = heapdelta("report", self.path, *options)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def report(self, *options):
        return Report(json.loads(self.text("--format", "json", "--top", "0", *options)))

    def check(self, *options):
        result = heapdelta("check", self.path, "--format", "json", *options)
        return Verdict(json.loads(result.stdout), result)

    def scenario(self, *options):
        report = self.report("--from", "begin", "--to", "finish", *options)
        assert report.complete, report.warnings
        return report


def released_capture(directory, format_):
    with sqlite3.connect(directory / "old.db") as database:
        database.executescript((ROOT / "tests" / "captures" / f"format-{format_}.sql").read_text())
    return Capture(directory / "old.db")


class Tracer(contextlib.ExitStack):
    """Starts processes for one test, and ends those that the test leaves."""

    def __init__(self, directory, options=()):
        super().__init__()
        self.directory = directory
        self.capture = directory / "capture.db"
        self.options = options

    def spawn(self, *command, **options):
        process = subprocess.Popen([str(word) for word in command], **{"text": True, **PIPES, **options})
        self.enter_context(process)
        self.callback(process.kill)
        return process

    def try_run(self, *command, options=(), **more):
        return heapdelta("run", "-o", self.capture, *self.options, *options, "--", *command, **more)

    def run(self, *command, options=(), status=0, **more):
        result = self.try_run(*command, options=options, **more)
        assert result.returncode == status, result.stderr
        return Capture(self.capture, result.stdout, result.stderr)

    def start_paused(self, *command, **options):
        """Starts a command, and waits until the fixture in it has reached pause_here()."""
        process = self.spawn(*command, **options)
        assert process.stdout.readline() == "paused\n", process.stderr.read()
        return process

    def run_paused(self, *command, options=(), **more):
        return self.start_paused(HEAPDELTA, "run", "-o", self.capture, *self.options, *options, "--", *command, **more)

    def attach(self, *pids, options=(), capture=None):
        process = self.spawn(HEAPDELTA, "attach", "-o", capture or self.capture, *self.options, *options, *pids)
        assert process.stderr.readline() == "heapdelta: ready\n"
        return process

    def start(self, command, *options):
        """Starts `system` or `watch`, and waits until it is ready."""
        process = self.spawn(HEAPDELTA, command, *options)
        assert process.stderr.readline() == "heapdelta: ready\n"
        return process

    def stop(self, process):
        process.terminate()
        return self.finish(process)

    def private_libc(self):
        """A copy of libc, and the environment in which a program uses it. Probes on it reach no one else."""
        folder = self.directory / "lib"
        folder.mkdir()
        return shutil.copy(LIBC, folder), {**os.environ, "LD_LIBRARY_PATH": str(folder)}

    def finish(self, process, capture=None):
        stdout, stderr = process.communicate(timeout=TIMEOUT)
        assert process.returncode == 0, stderr
        return Capture(capture or self.capture, stdout, stderr)


def step(process, requests="."):
    """Lets a paused fixture go on to its next pause, once for each request."""
    for request in requests:
        process.stdin.write(request)
        process.stdin.flush()
        assert process.stdout.readline() == "paused\n"


def child_of(process):
    """The command that `heapdelta run` started."""
    return int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()[0])
