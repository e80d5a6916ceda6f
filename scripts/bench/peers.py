#!/usr/bin/env python3
"""Measures heapdelta beside its peers.

Each way of tracing gets a copy of the workload. All copies stay alive, and take short turns, so that a ratio holds on
a noisy machine. Every probe is scoped to its own copy.
"""

import argparse
import contextlib
import os
import shutil
import statistics
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from common import (
    BUILD,
    HEAPDELTA,
    READY,
    ROOT,
    TENSORFLOW,
    ask,
    cpu_seconds,
    family,
    judge,
    line_with,
    memory_bytes,
    spread,
    start,
    whole_report,
)


@dataclass
class Workload:
    command: list[str]
    quick: int  # iterations in a turn
    slow: int  # the same where every call traps
    libraries: Path | None = None


LOOP, PYTHON = str(BUILD / "bench" / "loop"), str(TENSORFLOW / "bin" / "python")
WORKLOADS = {
    "loop, 4 frames": Workload([LOOP, "1", "1"], 1000, 20),
    "loop, 32 frames": Workload([LOOP, "29", "1"], 1000, 20),
    "loop, 120 frames": Workload([LOOP, "117", "1"], 300, 20),
    "loop, 32 frames, 4 threads": Workload([LOOP, "29", "4"], 200, 5),
    "savedmodel_loop": Workload(
        [str(BUILD / "savedmodel_loop"), str(BUILD / "savedmodel"), "clean", "0"], 8, 1, TENSORFLOW / "lib"
    ),
    "predict_loop": Workload([PYTHON, str(ROOT / "scripts" / "bench" / "predict_loop.py")], 4, 1, TENSORFLOW / "lib"),
}
WAYS = [
    "bare",
    "floor",
    "exact",
    "native",
    "memleak",
    "no-heap",
    "no-heap --no-pools",
    "sample",
    "sample --no-pools",
    "heaptrack",
    "memray",
    "memray --native",
]
LIBC = Path("/lib/x86_64-linux-gnu/libc.so.6")
TRAPPING = {"floor", "exact", "native", "memleak"}
ATTACHED: dict[str, list[str]] = {
    "exact": [],
    "native": ["--no-python-frames"],
    "no-heap": ["--no-heap"],
    "no-heap --no-pools": ["--no-heap", "--no-pools"],
}
FOR_PYTHON = {"native", "memray", "memray --native"}
FOR_TENSORFLOW = {"no-heap --no-pools", "sample --no-pools"}
CLOSE = {"bare", "no-heap", "sample", *FOR_TENSORFLOW}  # their differences are small, so they take more turns
CLOSE_TURNS = 8


@dataclass
class Copy:
    workload: subprocess.Popen[str]
    tracer: subprocess.Popen[str] | None
    helpers: list[int]  # the tracer's processes
    folder: Path  # of its output
    iterations: int
    costs: list[float] = field(default_factory=list)  # CPU seconds for an iteration, in each turn
    helpers_cpu: float = 0
    memory: int = 0


def kernel_headers(work: Path) -> dict[str, str]:
    """bcc compiles as it starts. Where the running kernel has no headers, Debian's serve."""
    if Path(f"/lib/modules/{os.uname().release}/build").exists():
        return {}
    merged = work / "headers"
    if not merged.exists():
        for part in ("common", "amd64"):
            newest = max(Path("/usr/src").glob(f"linux-headers-*-{part}"))
            for name in ("include", "arch"):
                shutil.copytree(newest / name, merged / name, dirs_exist_ok=True, ignore_dangling_symlinks=True)
    return {"BCC_KERNEL_SOURCE": str(merged)}


def launch(stack: contextlib.ExitStack, way: str, workload: Workload, output: str) -> subprocess.Popen[str]:
    command, environment = workload.command, {}
    if way.startswith("sample"):
        command = [HEAPDELTA, "run", "--sample", "128k", *way.split()[1:], "-o", output, "--", *command]
    elif way == "memleak":  # on a private copy of libc
        environment = {"LD_LIBRARY_PATH": str(Path(output).parents[1])}
    elif way == "heaptrack":  # it hangs on a conda program unless that finds conda's libstdc++ first
        command, environment = ["heaptrack", "-o", output, *command], {"LD_LIBRARY_PATH": str(workload.libraries or "")}
    elif way.startswith("memray"):
        command = [command[0], "-m", "memray", "run", *way.split()[1:], "-o", output, *command[1:]]
        environment = {"PYTHONPATH": str(next((BUILD / "memray").glob("lib/python3.12/site-packages")))}
    return start(stack, command, environment)


def attach(stack: contextlib.ExitStack, way: str, pid: int, output: Path) -> subprocess.Popen[str] | None:
    if way == "memleak":  # its first report is the only sign that all its probes are in place
        command = [
            "/usr/sbin/memleak-bpfcc",
            "--pid",
            str(pid),
            "--obj",
            str(output.parents[1] / LIBC.name),
            "--top",
            "1",
            "5",
        ]
        tracer = start(stack, command, {"PYTHONUNBUFFERED": "1"} | kernel_headers(output.parents[1]))
    elif way == "floor":
        tracer = start(stack, [str(BUILD / "bench" / "floor"), str(pid)], {})
    elif way in ATTACHED:
        tracer = start(stack, [HEAPDELTA, "attach", *ATTACHED[way], "-o", str(output), str(pid)], {})
    else:
        return None
    line_with(tracer, "Top 1 stacks" if way == "memleak" else READY)
    return tracer


def make_copy(stack: contextlib.ExitStack, way: str, workload: Workload, work: Path) -> Copy:
    folder = Path(tempfile.mkdtemp(dir=work))
    process = launch(stack, way, workload, str(folder / "output"))
    pid = int(line_with(process, "serving").split()[-1])
    tracer = attach(stack, way, pid, folder / "output")
    helpers = [each for each in family((tracer or process).pid) if each != pid]
    return Copy(process, tracer, helpers, folder, workload.slow if way in TRAPPING else workload.quick)


def take_turns(copies: dict[str, Copy], turns: int) -> None:
    for copy in copies.values():
        ask(copy.workload, copy.iterations)
        copy.helpers_cpu = -sum(map(cpu_seconds, copy.helpers))
    for turn in range(turns * CLOSE_TURNS):
        playing = [copy for way, copy in copies.items() if turn < turns or way in CLOSE]
        for copy in playing[:: 1 if turn % 2 else -1]:
            copy.costs.append(ask(copy.workload, copy.iterations) / copy.iterations)
    for copy in copies.values():
        copy.helpers_cpu += sum(map(cpu_seconds, copy.helpers))
        copy.memory = sum(map(memory_bytes, copy.helpers))
    for way, copy in copies.items():
        copy.workload.communicate()
        if copy.tracer and way in ATTACHED:
            copy.tracer.communicate()
        if way in ATTACHED or way.startswith("sample"):
            whole_report(copy.folder / "output")


def ratios(copy: Copy, other: Copy) -> list[float]:
    return [ours / theirs for ours, theirs in zip(copy.costs, other.costs, strict=False)]


def print_table(name: str, copies: dict[str, Copy]) -> None:
    print(f"\n{name}: an iteration takes {statistics.median(copies['bare'].costs) * 1000:.3g} ms of CPU bare")
    print(f"  {'':20}{'CPU / bare':>28}{'tracer CPU s':>14}{'tracer MB':>11}{'output MB':>11}{'iterations':>12}")
    for way, copy in list(copies.items())[1:]:
        output = sum(file.stat().st_size for file in copy.folder.iterdir())
        slowdown = ratios(copy, copies["bare"])
        print(
            f"  {way:20}{spread(slowdown, '.2f' if statistics.median(slowdown) < 10 else '.0f'):>28}"
            f"{copy.helpers_cpu:14.2f}{copy.memory / 1e6:11.0f}{output / 1e6:11.2f}"
            f"{copy.iterations * (len(copy.costs) + 1):12}"
        )


def print_targets(name: str, copies: dict[str, Copy]) -> None:
    for workload, way, other, target in [
        ("loop, 32 frames", "exact", "memleak", 0.4),
        ("savedmodel_loop", "sample", "bare", 1.10),
        ("savedmodel_loop", "no-heap", "bare", 1.03),
        ("predict_loop", "sample", "bare", 1.05),
    ]:
        if name == workload and {way, other} <= copies.keys():
            judge(f"{way} / {other}", statistics.median(ratios(copies[way], copies[other])), target, ".3f")
    if name == "predict_loop" and {"exact", "floor"} <= copies.keys():
        exact, floor = copies["exact"], copies["floor"]
        process = whole_report(exact.folder / "output")["processes"][0]
        frames = process["frames_walked"] / (exact.iterations * (len(exact.costs) + 1))
        above = statistics.median(ours - theirs for ours, theirs in zip(exact.costs, floor.costs, strict=True))
        print(f"  {process['frames_walked'] / process['stacks_walked']:.0f} frames a walk, {process['stacks_cut']} cut")
        judge("ns above the floor for each frame, the ledger included", above * 1e9 / frames, 25, ".1f")
        if "native" in copies:
            turns = zip(exact.costs, copies["native"].costs, floor.costs, strict=True)
            added = [(ours - native) / (native - lowest) for ours, native, lowest in turns]
            judge("what Python frames add to the cost above the floor", statistics.median(added), 0.5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=10)
    parser.add_argument("--workload", action="append", choices=WORKLOADS)
    parser.add_argument("--way", action="append", choices=WAYS)
    options = parser.parse_args()
    print(f"Medians, with quartiles, of {options.turns} turns, or {options.turns * CLOSE_TURNS} for sample and no-heap")
    with tempfile.TemporaryDirectory() as work:
        shutil.copy(LIBC, work)
        for name in options.workload or WORKLOADS:
            workload = WORKLOADS[name]
            unfit = {"predict_loop": set[str](), "savedmodel_loop": FOR_PYTHON}.get(name, FOR_PYTHON | FOR_TENSORFLOW)
            ways = [way for way in ["bare", *(options.way or WAYS[1:])] if way not in unfit]
            with contextlib.ExitStack() as stack:
                copies = {way: make_copy(stack, way, workload, Path(work)) for way in ways}
                take_turns(copies, options.turns)
            print_table(name, copies)
            print_targets(name, copies)


if __name__ == "__main__":
    main()
