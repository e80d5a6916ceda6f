#!/usr/bin/env python3
"""Measures what `run` adds to a short process, and what `watch` uses at rest. Both follow only what this starts."""

import argparse
import contextlib
import os
import signal
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from common import HEAPDELTA, READY, ROOT, cpu_seconds, judge, line_with, spread, start, whole_report

TARGET_ADDED_MS = 5
TARGET_PERCENT = 0.5


def time_processes(prefix: list[str], program: Path, count: int) -> float:
    """Milliseconds for each fork, exec, malloc and exit, by the wall clock."""
    with subprocess.Popen(
        [*prefix, program, "many", str(count)], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as parent:
        assert parent.stdout
        assert parent.stdin
        parent.stdout.readline()
        began = time.monotonic()
        os.write(parent.stdin.fileno(), b"..")
        parent.stdout.readline()
        return (time.monotonic() - began) * 1000 / count


def check_none_missed(capture: Path, count: int) -> None:
    deltas = [process["window"]["delta_bytes"] for process in whole_report(capture)["processes"]]
    if [delta for delta in deltas if delta] != list(range(1, count + 1)):
        raise SystemExit("heapdelta missed a process")


def watch_at_rest(work: Path, processes: int, seconds: float) -> tuple[float, int]:
    """Percent of one core, and resident KiB. The sizes of all processes are read, but no name matches for a burst."""
    command = [HEAPDELTA, "watch", "-o", str(work), "--comm", "no-such-name", "--prometheus", str(work / "watch.prom")]
    with contextlib.ExitStack() as stack:
        for _ in range(processes):
            stack.callback(stack.enter_context(subprocess.Popen(["sleep", "1d"])).send_signal, signal.SIGKILL)
        watch = start(stack, command, {})
        line_with(watch, READY)
        before = cpu_seconds(watch.pid)
        time.sleep(seconds)
        pages = int(Path(f"/proc/{watch.pid}/statm").read_text().split()[1])
        used = cpu_seconds(watch.pid) - before
    return used * 100 / seconds, pages * 4


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--turns", type=int, default=5)
    options = parser.parse_args()
    bare, traced = [], []

    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        program, capture = work / "tree", work / "bench.db"
        source = ROOT / "tests" / "fixtures" / "tree.c"
        subprocess.run(["cc", "-O2", "-g", "-D_GNU_SOURCE", f"-I{ROOT}/include", source, "-o", program], check=True)
        for _ in range(options.turns):
            bare.append(time_processes([], program, options.count))
            traced.append(time_processes([HEAPDELTA, "run", "-o", str(capture)], program, options.count))
            check_none_missed(capture, options.count)
        percent, resident = watch_at_rest(work, 500, 30)

    added = [ours - theirs for ours, theirs in zip(traced, bare, strict=True)]
    print(f"ms for each of {options.count} short processes in a row: median and quartiles of {options.turns} turns")
    print(f"  untraced   {spread(bare, '.2f')}\n  under run  {spread(traced, '.2f')}")
    judge("added", statistics.median(added), TARGET_ADDED_MS)
    print(f"watch at rest, with 500 more processes: {resident:,} KiB resident")
    judge("% of a core", percent, TARGET_PERCENT)


if __name__ == "__main__":
    main()
