"""Which test, which line: real Keras. The planted bytes can be read off the workloads."""

import os
import re
from pathlib import Path

import pytest
from harness import TENSORFLOW, Capture, functions, line_of

HERE = Path(__file__).parent
PYTHON = TENSORFLOW / "bin" / "python"
LOOP = HERE / "predict_loop.py"
MODELS = HERE / "keras_suite" / "test_models.py"


def assert_planted_line_leads(text):
    first = re.search(r"bytes a round  allocated under\n +([\d,]+)  (.*?\))", text)
    assert first.groups() == ("253,952", f"preprocess (predict_loop.py:{line_of(LOOP, 'planted')})")


def attach_to_loop(tracer, mode, iterations):
    target = tracer.start_paused(PYTHON, LOOP, mode, iterations, env={**os.environ, "PAUSE": "1"})
    attached = tracer.attach(target.pid)
    target.communicate("\n")
    return tracer.finish(attached)


def test_launched_loop(tracer):
    capture = tracer.run(PYTHON, LOOP, "leak", 3)
    report = capture.report("--top", 1)
    python = report.processes[0]  # the import also starts helpers
    assert_planted_line_leads(capture.stderr)
    assert set(report.warnings) - {"stack-cut", "python-arenas"} == {"costly"}
    assert "--sample 128k" in report.warnings["costly"]["message"]
    assert tracer.capture.stat().st_size < 50_000_000
    assert python["stacks_cut"] <= python["stacks_walked"] / 1000


def test_attached_loop(tracer):
    assert_planted_line_leads(attach_to_loop(tracer, "leak", 3).stderr)


def test_upstream_growth_is_found(tracer):
    capture = attach_to_loop(tracer, "clean", 6)
    report = capture.report("--from", "iteration", "--to", "iteration#7")
    in_gauges = [
        sum(site["delta_bytes"] for site in span["sites"] if "tsl::monitoring::Gauge" in str(functions(site)))
        for span in report.intervals
    ]
    assert min(in_gauges) > 0
    assert "Steady growth" in capture.stderr
    assert "in tsl::monitoring::Gauge" in capture.stderr
    assert "preprocess" not in capture.stderr


def run_suite(tracer, *options, **settings):
    """The tests by name, worst first."""
    command = TENSORFLOW / "bin" / "pytest", "-q", "-n", 2, MODELS
    capture = tracer.run(*command, options=["--sample", "128k", *options], env={**os.environ, **settings})
    report = capture.report("--top", 5)
    tests = sorted((test for each in report.processes for test in each["tests"]), key=lambda test: -test["kept_bytes"])
    assert (report.complete, len(tests), sum(test["first"] for test in tests)) == (True, 12, 2)
    return {re.search(r"test_(\w+)\[", test["id"])[1]: test for test in tests}


def kept_at(test, tag):
    return sum(group["kept_bytes"] for group in test["groups"] if group["frame"]["line"] == line_of(MODELS, tag))


def test_planted_leaks_lead_and_the_decoy_is_not_accused(tracer):
    tests = run_suite(tracer, "--python-objects", WL_LEAK="1", WL_CLEAR="1")
    assert [name for name, test in tests.items() if not test["first"]][:2] == ["mask_buffer", "embedding_cache"]
    assert kept_at(tests["mask_buffer"], "mask") == pytest.approx(16 << 20, abs=300_000)
    assert kept_at(tests["embedding_cache"], "tensor") == pytest.approx(8 << 20, abs=300_000)
    assert 1_500_000 < kept_at(tests["history_log"], "dicts") < 10_000_000  # 4.9 MB, and five standard errors
    assert tests["large_batch"]["peak_bytes"] > 48 << 20
    assert tests["large_batch"]["kept_bytes"] < 2 << 20
    blamed = [test for _, test, _ in Capture(tracer.capture).check("--warmup", 1, "--max-test-leak", "7M").found]
    assert blamed == [tests["mask_buffer"]["id"], tests["embedding_cache"]["id"]]


def test_the_leak_in_fit_shows_in_every_test_that_calls_it(tracer):
    """fit() pins its traced graph through TensorFlow's gradient registry, unless a gradient is sparse.

    That handle is exact. The bytes of a small model are a few samples, and may by chance be none.
    """
    tests = run_suite(tracer)
    leaking = set(tests) - {"large_batch", "top_k", "embedding_cache"}
    for name, test in tests.items():
        sites = [site for handle in test["handles"] for site in handle["sites"]]
        assert any("fit" in functions(site) for site in sites) == (name in leaking) or test["first"], name
    assert sum(kept_at(tests[name], "fit") > 0 for name in leaking) >= len(leaking) - 2
