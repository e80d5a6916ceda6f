#!/usr/bin/env python3
"""Measures a whole Keras suite under pytest-xdist, bare and sampled in turns, with the tracer's CPU time included."""

import argparse
import os
import resource
import statistics
import subprocess
import tempfile
from pathlib import Path

from common import HEAPDELTA, ROOT, TENSORFLOW, judge, spread, whole_report

SUITE = [str(TENSORFLOW / "bin" / "pytest"), "-q", "-n", "2", str(ROOT / "tests" / "tensorflow" / "keras_suite")]
SETTINGS = {"WL_LEAK": "1", "WL_CLEAR": "1"}


def cpu_of(command: list[str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, env=os.environ | SETTINGS, capture_output=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=5)
    turns = parser.parse_args().turns
    ways = {f"--sample 128k{more}": list[float]() for more in ("", " --no-pools", " --python-objects")}
    cpu_of(SUITE)
    with tempfile.TemporaryDirectory() as work:
        capture = Path(work) / "capture.db"
        for _ in range(turns):
            bare = cpu_of(SUITE)
            for way, ratios in ways.items():
                ratios.append(cpu_of([HEAPDELTA, "run", *way.split(), "-o", str(capture), "--", *SUITE]) / bare)
                whole_report(capture)
    print(f"\nkeras_suite takes {bare:.1f} s of CPU bare. Medians, with quartiles, of {turns} turns:")
    for way, ratios in ways.items():
        print(f"  {way:32}{spread(ratios, '.2f')}")
    judge("--sample 128k / bare", statistics.median(ways["--sample 128k"]), 1.3)


if __name__ == "__main__":
    main()
