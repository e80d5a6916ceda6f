#!/usr/bin/env python3
"""Measures a malloc and its free, deep in a stack: untraced, under heapdelta and under bcc's memleak.

The three take turns, so that the ratio holds on a noisy machine. Each tracer attaches to the loop's process alone,
and the loop runs on a private copy of libc. It has frame pointers, without which memleak would walk no stack.
"""

import argparse
import contextlib
import json
import os
import shutil
import statistics
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
HEAPDELTA = os.environ.get("HEAPDELTA", str(ROOT / "build" / "heapdelta"))
TARGET_RATIO = 0.5

Tracer = Callable[[int, Path], contextlib.AbstractContextManager[None]]


@contextlib.contextmanager
def running(command: list[str], ready: str, environment: dict[str, str]) -> Iterator[subprocess.Popen[str]]:
    """Runs a tracer, from the line by which it says that it is ready."""
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=os.environ | environment
    ) as process:
        assert process.stdout
        try:
            said = []
            for line in process.stdout:
                said.append(line)
                if ready in line:
                    break
            else:
                raise SystemExit(f"{command[0]} did not start:\n{''.join(said[-20:])}")
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def untraced(pid: int, work: Path) -> Iterator[None]:
    yield


@contextlib.contextmanager
def heapdelta(pid: int, work: Path) -> Iterator[None]:
    capture = str(work / "bench.db")
    with running([HEAPDELTA, "attach", "-o", capture, str(pid)], "heapdelta: ready", {}) as process:
        yield
        process.communicate()
    report = json.loads(subprocess.check_output([HEAPDELTA, "report", "--format", "json", capture]))
    traced = report["processes"][0]
    if not report["complete"] or traced["stacks_cut"] or not traced["stacks_walked"]:
        raise SystemExit(f"heapdelta did not do the whole job: {report['warnings']}")


@contextlib.contextmanager
def memleak(pid: int, work: Path) -> Iterator[None]:
    command = ["/usr/sbin/memleak-bpfcc", "--pid", str(pid), "--obj", str(work / "libc.so.6"), "--top", "1", "1"]
    # Its first report is the only sign that all its probes are in place.
    with running(command, "Top 1 stacks", {"PYTHONUNBUFFERED": "1"} | kernel_headers(work)):
        yield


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


def build_loop(work: Path) -> None:
    shutil.copy(subprocess.check_output(["cc", "-print-file-name=libc.so.6"], text=True).strip(), work)
    flags = ["-O2", "-g", "-Wall", "-Werror", "-fno-omit-frame-pointer", f"-Wl,-rpath,{work}"]
    subprocess.run(["cc", *flags, ROOT / "scripts" / "bench_loop.c", "-o", work / "loop"], check=True)


def measure(tracer: Tracer, work: Path, depth: int, pairs: int) -> float:
    command = [str(work / "loop"), str(depth), str(pairs)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as loop:
        assert loop.stdout
        loop.stdout.readline()
        with tracer(loop.pid, work):
            return float(loop.communicate("\n")[0])


def spread(values: list[float], style: str) -> str:
    return f"{statistics.median(values):{style}} ({min(values):{style}} to {max(values):{style}})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--depth", type=int, default=32)
    parser.add_argument("--pairs", type=int, default=200_000)
    parser.add_argument("--turns", type=int, default=7)
    options = parser.parse_args()
    tracers: dict[str, Tracer] = {"untraced": untraced, "heapdelta": heapdelta, "memleak": memleak}
    costs: dict[str, list[float]] = {name: [] for name in tracers}

    with tempfile.TemporaryDirectory() as work:
        build_loop(Path(work))
        for _ in range(options.turns):
            for name, tracer in tracers.items():
                costs[name].append(measure(tracer, Path(work), options.depth, options.pairs))

    print(f"CPU ns for a malloc and its free, {options.depth} frames down: median (range) of {options.turns} turns")
    for name, values in costs.items():
        print(f"  {name:10} {spread(values, ',.0f')}")
    ratios = [ours / theirs for ours, theirs in zip(costs["heapdelta"], costs["memleak"], strict=True)]
    verdict = "met" if statistics.median(ratios) <= TARGET_RATIO else "MISSED"
    print(f"heapdelta / memleak: {spread(ratios, '.2f')}; the target of {TARGET_RATIO} is {verdict}")


if __name__ == "__main__":
    main()
