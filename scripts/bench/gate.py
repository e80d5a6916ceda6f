#!/usr/bin/env python3
"""Counts the gate's verdicts on real TensorFlow over many runs, and times `history` on many captures."""

import argparse
import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from common import BUILD, HEAPDELTA, ROOT, TENSORFLOW, judge

MODES = {"clean": 0, "graph-first": 0} | dict.fromkeys(
    ["forget-graph", "forget-session", "forget-tensor", "forget-output", "forget-status"], 23
)
SUITE_VERDICTS: dict[str, tuple[int, list[str]]] = {
    "1": (23, ["test_embedding_cache", "test_mask_buffer"]),
    "0": (0, []),
}
PYTEST = [str(TENSORFLOW / "bin" / "pytest"), "-q", "-p", "no:cacheprovider"]
SUITE = """
import pytest
kept = []
@pytest.mark.parametrize("number", range(1000))
def test(number):
    kept.append(bytearray(200_000 if number % 10 == 0 else 1000))
"""


def verdict(options: list[str], rules: list[str], command: list[str], **settings: str) -> tuple[int, list[str]]:
    """The status of one command that traces and judges, and the tests that it blames."""
    environment = os.environ | settings
    with tempfile.NamedTemporaryFile() as capture:
        run = [HEAPDELTA, "run", "-o", capture.name, *options, *rules, "--", *command]
        result = subprocess.run(run, env=environment, capture_output=True, text=True, check=False)
    return result.returncode, sorted(re.findall(r"^FAILED \S+ \S+::(\w+)", result.stderr, re.MULTILINE))


def loop_status(mode: str) -> int:
    command = [str(BUILD / "savedmodel_loop"), str(BUILD / "savedmodel"), mode, "7", "1"]
    return verdict([], ["--no-steady-growth", "--warmup", "2"], command)[0]


def loops(runs: int) -> None:
    print(f"\nsavedmodel_loop under --no-steady-growth --warmup 2, with five more rounds, {runs} runs each:")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for mode, expected in MODES.items():
            statuses = list(pool.map(loop_status, [mode] * runs))
            judge(f"{mode}, statuses other than {expected}", runs - statuses.count(expected), 0, "d")


def suites(runs: int) -> None:
    print(f"\nkeras_suite under --sample 128k --warmup 1 --max-test-leak 6M, {runs} runs each:")
    command = [*PYTEST, "-n", "2", str(ROOT / "tests" / "tensorflow" / "keras_suite")]
    rules = ["--warmup", "1", "--max-test-leak", "6M"]
    for leak, expected in SUITE_VERDICTS.items():
        found = [verdict(["--sample", "128k"], rules, command, WL_CLEAR="1", WL_LEAK=leak) for _ in range(runs)]
        judge(f"WL_LEAK={leak}, verdicts other than {expected}", runs - found.count(expected), 0, "d")


def history(work: Path) -> None:
    print("\nhistory over 100 copies of a capture of 1,000 tests under pytest:")
    (work / "test_many.py").write_text(SUITE)
    for way in ["--sample", "128k"], list[str]():
        first = work / "0.db"
        subprocess.run([HEAPDELTA, "run", "-o", first, *way, "--", *PYTEST], cwd=work, capture_output=True, check=True)
        paths = [first, *(shutil.copy(first, work / f"{number}.db") for number in range(1, 100))]
        start = time.monotonic()
        found = subprocess.check_output([HEAPDELTA, "history", "--format", "json", *paths])
        seconds = time.monotonic() - start
        if [test["runs"] for test in json.loads(found)["tests"]] != [100] * 1000:
            raise SystemExit("history did not do the whole job")
        judge(f"seconds, {' '.join(way) or 'exact'}, {first.stat().st_size / 1e6:.1f} MB each", seconds, 5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--loops", type=int, default=10, help="runs of each mode")
    parser.add_argument("--suites", type=int, default=5, help="runs with and without the leaks")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        history(Path(work))
    loops(options.loops)
    suites(options.suites)


if __name__ == "__main__":
    main()
