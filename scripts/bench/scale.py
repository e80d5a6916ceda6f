#!/usr/bin/env python3
"""Measures heapdelta at its extremes: a trivial command, many blocks, many markers and many stacks."""

import contextlib
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from common import (
    BUILD,
    HEAPDELTA,
    READY,
    TENSORFLOW,
    ask,
    judge,
    kernel_bytes,
    line_with,
    memory_bytes,
    start,
    whole_report,
)

LOOP = [str(BUILD / "bench" / "loop"), "1", "1"]


def seconds_for(*command: str | Path) -> float:
    began = time.monotonic()
    subprocess.run(command, check=True, capture_output=True)
    return time.monotonic() - began


def traced_loop(stack: contextlib.ExitStack, capture: Path, *options: str) -> subprocess.Popen[str]:
    process = start(stack, [HEAPDELTA, "run", "-o", str(capture), *options, "--", *LOOP], {})
    line_with(process, "serving")
    return process


def trivial_command(work: Path) -> None:
    print("A trivial command")
    added = [seconds_for(HEAPDELTA, "run", "-o", work / "true.db", "true") - seconds_for("true") for _ in range(9)]
    judge("seconds added", statistics.median(added), 0.5)
    with contextlib.ExitStack() as stack:
        judge("MB of tracer and kernel", memory_bytes(traced_loop(stack, work / "idle.db").pid) / 1e6, 200, ".0f")


def many_blocks(work: Path) -> None:
    print("10 million live blocks, beside 1 million")
    with contextlib.ExitStack() as stack:
        few, many = (traced_loop(stack, work / f"{name}.db", "--max-blocks", "10M") for name in ("few", "many"))
        ask(few, "hold 1000000")
        ask(many, "hold 10000000")
        judge("cost of a call", statistics.median(ask(many, "churn 20") / ask(few, "churn 20") for _ in range(20)), 1.3)
        judge("bytes of kernel memory for a block", kernel_bytes(many.pid) / 1e7, 100, ".0f")
        many.communicate()
    sites = whole_report(work / "many.db")["processes"][0]["window"]["sites"]
    if sum(site["delta_bytes"] for site in sites if site["delta_bytes"] == 16 * site["delta_blocks"]) != 16 * 10**7:
        raise SystemExit("the 10 million blocks were not counted exactly")


def markers_over(work: Path, blocks: int) -> tuple[float, int]:
    capture = work / "markers.db"
    with contextlib.ExitStack() as stack:
        process = traced_loop(stack, capture)
        ask(process, f"hold {blocks}")
        began = time.monotonic()
        ask(process, "mark 10000")
        process.communicate()
        seconds = time.monotonic() - began
    whole_report(capture)
    return seconds, capture.stat().st_size


def many_markers(work: Path) -> None:
    (seconds, size), (few_seconds, few_size) = markers_over(work, 300_000), markers_over(work, 3000)
    print(f"10,000 markers over 300,000 live blocks: {seconds:.2f} s to the end of the report, and {size / 1e6:.2f} MB")
    print(f"  over 3,000 blocks: {few_seconds:.2f} s, and {few_size / 1e6:.2f} MB")


def many_stacks(work: Path) -> None:
    capture = work / "import.db"
    seconds = seconds_for(HEAPDELTA, "run", "-o", capture, TENSORFLOW / "bin" / "python", "-c", "import tensorflow")
    print(f"import tensorflow, exact: {seconds:.0f} s in all")
    whole_report(capture)
    judge("MB of capture", capture.stat().st_size / 1e6, 50, ".1f")
    judge("seconds for a report", seconds_for(HEAPDELTA, "report", capture), 10)


def attach_to_tensorflow(work: Path) -> None:
    print("attach, for ten rounds of savedmodel_loop")
    with contextlib.ExitStack() as stack:
        loop = start(stack, [str(BUILD / "savedmodel_loop"), str(BUILD / "savedmodel"), "forget-session", "0"], {})
        line_with(loop, "serving")
        began = time.monotonic()
        tracer = start(stack, [HEAPDELTA, "attach", "-o", str(work / "attach.db"), str(loop.pid)], {})
        line_with(tracer, READY)
        judge("seconds until it is ready", time.monotonic() - began, 1)
        ask(loop, 10)
        began = time.monotonic()
        tracer.terminate()
        tracer.communicate()
        judge("seconds from the signal to its exit", time.monotonic() - began, 5)
    process = whole_report(work / "attach.db")["processes"][0]
    judge("% of stacks cut short", 100 * process["stacks_cut"] / process["stacks_walked"], 0.1, ".3f")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for measure in (trivial_command, many_blocks, many_markers, many_stacks, attach_to_tensorflow):
            measure(Path(folder))
