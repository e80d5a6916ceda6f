"""The main job, on real TensorFlow. The expected bytes come from an independent, preloaded counter."""

import os
import re
import signal
import statistics
import subprocess
from pathlib import Path

import pytest
from harness import HEAPDELTA, Capture, wait_until

HERE = Path(__file__).parent
LOOP = HEAPDELTA.parent / "savedmodel_loop", HEAPDELTA.parent / "savedmodel"  # from `make test-tensorflow`
GATE = "--no-steady-growth", "--no-handle-leaks", "--warmup", 1
SESSION_BYTES = pytest.approx(705_490, abs=100)


def called_by(function):
    lines = (HERE / "savedmodel_loop.c").read_text().splitlines()
    (number,) = (number for number, line in enumerate(lines, 1) if f"= {function}(" in line)
    return f"{function} called by load_run_dispose (savedmodel_loop.c:{number})"


def bytes_per_round(text):
    return int(re.search(r"about ([\d,]+) bytes stay behind each round", text)[1].replace(",", ""))


def assert_sessions_blamed(text, count):
    assert len(text.splitlines()) <= 24
    assert bytes_per_round(text) == SESSION_BYTES
    first = re.search(r"allocated under\n +([\d,]+)  (.*), \d+ stacks", text)
    assert int(first[1].replace(",", "")) > 705_490 / 2
    assert first[2] == called_by("TF_LoadSessionFromSavedModel")
    assert f"{count} TF_Sessions never reached TF_DeleteSession:\n{count:14}  {first[2]}" in text
    assert f"{count} deleted TF_Graphs live on, because a TF_Session holds each" in text


def assert_clean(text):
    assert "No steady growth" in text
    assert "never reached" not in text


def test_forgotten_sessions(tracer):
    capture = tracer.run(*LOOP, "forget-session", 10, 1)
    report = capture.report("--from", "iter0", "--to", "iter10", "--top", 1)
    assert_sessions_blamed(capture.text(), 10)
    assert capture.text() in capture.stderr
    assert report.complete
    assert statistics.median(report.deltas) == SESSION_BYTES
    assert [report.handles[name]["live"] for name in ("TF_Session", "TF_Graph")] == [10, 0]
    assert report.process["stacks_cut"] <= report.process["stacks_walked"] / 1000


def test_mark_after_needs_no_help_from_the_program(tracer):
    capture = tracer.run(*LOOP, "forget-session", 6, 100, options=["--mark-after", "TF_DeleteGraph"])
    assert_sessions_blamed(capture.text(), 6)


def test_sampling_estimates_the_forgotten_sessions(tracer):
    environment = {**os.environ, "HEAPDELTA_SEED": "1"}
    capture = tracer.run(*LOOP, "forget-session", 60, 1, options=["--sample", "128k"], env=environment)
    report = capture.report("--from", "#11", "--to", "#61", "--top", 1)
    assert (report.complete, report.handles["TF_Session"]["live"]) == (True, 50)
    assert abs(report.window["delta_bytes"] - 50 * 705_490) < 2 * report.window["error_bytes"] < 12_000_000
    assert re.search(r"The mean delta of 60 rounds .* is [\d,]+ \+/- [\d,]+ bytes", capture.stderr)


def test_forgotten_graphs(tracer):
    capture = tracer.run(*LOOP, "forget-graph", 5, 1)
    text = capture.text()
    assert capture.check(*GATE).found == [("no-steady-growth", None, 185_008), ("no-handle-leaks", None, 4)]
    assert bytes_per_round(text) == 185_008
    assert f"5 TF_Graphs never reached TF_DeleteGraph:\n{5:14}  {called_by('TF_NewGraph')}" in text
    assert "TF_Session" not in text


def test_eight_bytes_a_round_break_the_gate(tracer):
    capture = tracer.run(*LOOP, "forget-status", 5, 1, options=GATE, status=23)
    assert "8 bytes behind each round" in capture.stderr
    assert f"{called_by('TF_NewStatus')}, which keeps 32 bytes" in capture.stderr
    assert called_by("TF_NewStatus").replace("TF_NewStatus called by", "8 under") in capture.stderr


def test_clean_loop_is_not_accused(tracer):
    capture = tracer.run(*LOOP, "clean", 6, 1)
    assert_clean(capture.text())
    assert capture.check(*GATE).status == 0
    assert [capture.report("--top", 1).handles[name]["live"] for name in ("TF_Session", "TF_Graph")] == [0, 0]


def test_attach_finds_the_forgotten_sessions(tracer, tmp_path):
    target = tracer.spawn(*LOOP, "forget-session", 5, 1, env={**os.environ, "WL_GATE": f"{tmp_path}/gate"})
    wait_until((tmp_path / "gate.start.ready").exists)
    attached = tracer.attach(target.pid)
    (tmp_path / "gate.start.go").touch()
    (tmp_path / "gate.end.go").touch()
    assert_sessions_blamed(tracer.finish(attached).text(), 5)
    assert target.wait() == 0


def test_attach_in_mid_round_does_not_accuse_the_clean_loop(tracer):
    target = tracer.spawn(*LOOP, "clean", 10**6, 1, stderr=subprocess.DEVNULL)
    target.stdout.readline()
    attached = tracer.attach(target.pid)
    wait_until(lambda: Capture(tracer.capture).text("--format", "json", "--top", 1).count('"source":"env"') > 8)
    attached.send_signal(signal.SIGINT)
    assert_clean(tracer.finish(attached).text())
    assert target.poll() is None
