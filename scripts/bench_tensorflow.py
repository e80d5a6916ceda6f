#!/usr/bin/env python3
"""Measures `attach` on the TensorFlow loop: how soon it is ready, what it costs, and how long its report takes.

Usage: bench_tensorflow.py SAVEDMODEL_LOOP MODEL
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bench import HEAPDELTA, running, spread

ROUNDS = 10
TURNS = 3


def wait_for(path: Path) -> None:
    while not path.exists():
        time.sleep(0.01)


def measure(command: list[str], traced: bool) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        environment = os.environ | {"WL_GATE": f"{work}/gate"}
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True, env=environment
        ) as loop:
            wait_for(work / "gate.start.ready")
            figures = trace_rounds(loop.pid, work) if traced else {}
            (work / "gate.start.go").touch()
            (work / "gate.end.go").touch()
            return figures | {"cpu": float(loop.communicate()[0].rpartition("loop_cpu_s=")[2])}


def trace_rounds(pid: int, work: Path) -> dict[str, float]:
    capture = str(work / "loop.db")
    began = time.monotonic()
    with running([HEAPDELTA, "attach", "-o", capture, str(pid)], "heapdelta: ready", {}) as tracer:
        ready = time.monotonic() - began
        (work / "gate.start.go").touch()
        wait_for(work / "gate.end.ready")
        began = time.monotonic()
        tracer.terminate()
        tracer.communicate()
        report = time.monotonic() - began
    process = json.loads(subprocess.check_output([HEAPDELTA, "report", "--format", "json", capture]))["processes"][0]
    return {"ready": ready, "report": report, "whole": 1 - process["stacks_cut"] / process["stacks_walked"]}


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    command = [*sys.argv[1:], "forget-session", str(ROUNDS), "1"]
    turns = [(measure(command, False), measure(command, True)) for _ in range(TURNS)]

    print(f"attach for {ROUNDS} rounds of forget-session: median (range) of {TURNS} turns")
    print("  seconds until ready          ", spread([traced["ready"] for _, traced in turns], ".2f"))
    print("  seconds for the final report ", spread([traced["report"] for _, traced in turns], ".2f"))
    print("  stacks that are complete     ", spread([traced["whole"] for _, traced in turns], ".4%"))
    print("  loop's CPU, traced / untraced", spread([traced["cpu"] / bare["cpu"] for bare, traced in turns], ".0f"))


if __name__ == "__main__":
    main()
