#!/usr/bin/env python3
"""Measures how long entering a MemoryChecker and taking a snapshot take, without and with TensorFlow."""

import os
import statistics
import subprocess

from common import HEAPDELTA, ROOT, TENSORFLOW, judge

TURNS = """
import time, heapdelta
for _ in range(5):
    began = time.monotonic()
    with heapdelta.MemoryChecker() as checker:
        entered = time.monotonic()
        checker.record_snapshot()
        first = time.monotonic()
        checker.record_snapshot()
        print(entered - began, time.monotonic() - first)
"""


def main() -> None:
    environment = os.environ | {"HEAPDELTA": str(HEAPDELTA), "PYTHONPATH": str(ROOT / "python")}
    for name, first in ("plain Python", ""), ("TensorFlow", "import tensorflow as tf; tf.constant(1)"):
        command = [str(TENSORFLOW / "bin" / "python"), "-c", first + TURNS]
        lines = subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout.splitlines()
        entry, snapshot = (statistics.median(float(line.split()[column]) for line in lines) for column in (0, 1))
        judge(f"seconds to enter a checker, with {name}", entry, 1)
        print(f"  seconds for a snapshot: {snapshot:.2f}")


if __name__ == "__main__":
    main()
