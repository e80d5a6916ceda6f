"""What takes too long for CI. `make soak` runs it."""

import contextlib
import os
import re
import subprocess
import time
from pathlib import Path

import pytest
from faults import assert_finished_unharmed, kill_tracer_at_random, leaked_by_interval, leaked_by_round
from harness import TIMEOUT, Capture, Tracer

MINUTES = float(os.environ.get("SOAK_MINUTES", "10"))
KILLS = 200


@pytest.fixture
def busy(build):
    return build("busy.c")


def own_megabytes(pid):
    """Anonymous memory, and BPF maps."""
    texts = [Path(f"/proc/{pid}/status").read_text()]
    for info in Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(OSError):
            texts.append(info.read_text())
    maps = sum(int(re.search(r"memlock:\s+(\d+)", text)[1]) for text in texts if "map_id" in text)
    return int(re.search(r"RssAnon:\s+(\d+)", texts[0])[1]) / 1000, maps / 1e6


@pytest.mark.timeout(MINUTES * 60 + TIMEOUT)
def test_eight_threads_with_forks_and_markers(tracer, busy):
    running = tracer.run_paused(busy, "rounds", 8, 10)
    samples = []
    for _ in range(60):
        time.sleep(MINUTES)
        samples.append(own_megabytes(running.pid))
    rounds = assert_finished_unharmed(running)
    running.stderr.read()
    assert running.wait(TIMEOUT) == 0
    early, late = ([min(kind) for kind in zip(*part, strict=True)] for part in (samples[6:18], samples[-12:]))
    print(f"\n{rounds} rounds; MB of tracer and maps: {early} early, {late} late")
    assert Capture(tracer.capture).check("--max-growth", "1T").status == 0
    assert leaked_by_round(tracer.capture) == [800] * rounds
    leaked = sum(count for each in leaked_by_interval(tracer.capture).values() for _, count in each)
    assert leaked == rounds * 900 + rounds // 2 * 100  # every other child execs, and leaks again
    assert sum(late) - sum(early) < 4


@pytest.mark.parametrize("way", [[], ["--sample", "4k", "--live"]])
def test_tracer_shows_no_steady_growth_to_another(tracer, busy, tmp_path, way):
    running = tracer.run_paused(busy, "rounds", 2, 1, options=way, stderr=subprocess.DEVNULL)
    options = "--no-children", "--every", "3s", "--duration", "45s"
    outer = tracer.finish(tracer.attach(running.pid, options=options, capture=tmp_path / "own.db"), tmp_path / "own.db")
    assert_finished_unharmed(running)
    verdict = outer.check("--no-steady-growth", "--max-growth", "1M", "--max-new-threads", 128, "--warmup", 3)
    assert verdict.status == 0, outer.text("--warmup", 3)


def test_kills(tracer, busy):
    held = []
    for seed in range(KILLS):
        with Tracer(tracer.directory) as own:
            held.append(kill_tracer_at_random(own, busy, seed))
    begun = [rounds for rounds in held if rounds is not None]
    print(f"\n{KILLS} targets finished; {len(begun)} captures had been begun, with {sum(begun)} whole rounds")
    assert sum(begun)


def test_markers_past_the_limit_are_dropped_and_no_bytes(tracer, busy):
    capture = tracer.run(busy, "only_markers", 2_010_000, options=["--buffer", "512M", "--max-blocks", "1k"])
    assert "This report is incomplete: the markers after the first two million were dropped" in capture.stderr
    assert "From start to end: delta 20,100," in capture.stderr


def test_markers_in_an_order_that_no_pytest_has(tracer, busy):
    capture = tracer.run(busy, "endless_setups", 1_000_000, options=["--no-heap", "--buffer", "1G"])
    assert "incomplete" not in capture.stderr
