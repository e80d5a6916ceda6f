"""A gate never passes on what it did not see."""

import sqlite3

import pytest
from harness import assert_refused, released_capture

STEADY = "--no-steady-growth"


def assert_doubted(verdict, *words):
    assert verdict.status == 125
    assert all(word in verdict.doubts for word in words), verdict.doubts


def test_dropped_blocks(gate):
    capture = gate("small_blocks", 100, options=["--max-blocks", 10])
    assert_doubted(capture.check("--max-growth", "1M"), "raise --max-blocks")
    assert capture.check("--max-growth", 5000).status == 23  # what was seen is enough


def test_tracer_that_died(gate):
    capture = gate("rounds", 0, 0, 0)
    with sqlite3.connect(capture.path) as database:
        database.execute("UPDATE capture SET finished = 0")
    assert_doubted(capture.check("--max-new-threads", 0), "the tracer died")


def test_no_allocator(gate):
    assert_doubted(gate("rounds", 64, flags=["-static", "-s"]).check("--max-growth", 0), "no malloc was found")


def test_marker_symbol_that_never_fired(gate):
    capture = gate("rounds", 0, options=["--mark-on", "never_called", "--max-growth", "2M"], status=125)
    assert "never_called never placed a marker" in capture.stderr.splitlines()[-1]
    assert_doubted(capture.check("--max-growth", "2M"), "never_called")
    assert capture.report().complete


def test_broken_rule_comes_before_a_symbol_that_was_never_found(tracer, build):
    options = ["--mark-on", "nowhere", "--max-growth", "1k"]
    stderr = tracer.run("env", build("gate.c"), "rounds", options=options, status=23).stderr
    assert "a rule is broken" in stderr.splitlines()[-1]


def test_too_few_rounds(gate):
    capture = gate("rounds", 64, 64, 64)
    assert_doubted(capture.check(STEADY, "--warmup", 1), "has 2 rounds", "needs 3")
    assert_doubted(capture.check(STEADY, "--rounds", "timer"), "no process has rounds")
    assert_doubted(capture.check("--max-growth", "1G", "--warmup", 4), "too few rounds")
    assert_doubted(capture.check("--max-growth", "1G", "--from", "nowhere"), "no marker 'nowhere'")
    assert_doubted(capture.check("--max-growth", 0, "--from", "round", "--to", "round"), "the window is empty")


def test_one_process_with_too_few_rounds_is_not_hidden_by_another(tracer, build):
    capture = tracer.run("sh", "-c", '"$0" rounds 0 0 0; "$0" rounds 64 64; true', build("gate.c"))
    assert_doubted(capture.check(STEADY), "has 2 rounds")
    assert "were not judged" in capture.check("--max-growth", "1G", "--warmup", 3).notes


def test_mixed_sources(gate):
    capture = gate("two_sources")
    assert_doubted(capture.check(STEADY), "env, header", "--rounds")
    assert_doubted(capture.check("--max-growth", "1G", "--warmup", 1), "--rounds")
    assert capture.check(STEADY, "--rounds", "env").status == 0
    assert_doubted(gate("rounds", 0, 0, 0, 0, options=["--mark-on", "spike"]).check(STEADY), "env, spike")


def test_no_test_seen(gate):
    assert_doubted(gate("rounds", 0, 0).check("--max-test-leak", "1G"), "no test was seen")
    assert_doubted(gate("suite", "a=0").check("--max-test-leak", "1G", "--warmup", 1), "no test was seen")


@pytest.mark.parametrize(
    ("way", "rule", "words"),
    [
        (["--sample", "128k"], ["--max-growth", "100k"], "trace with --sample 16k or less"),
        (["--sample", "128k"], ["--max-test-leak", 524_287], "trace with --sample 64k or less"),
        (["--sample", "128k"], ["--max-peak", 0], "trace without --sample"),
        (["--sample", "128k"], [STEADY], "needs an exact capture"),
        (["--no-heap"], ["--max-growth", "1G"], "--no-heap counts none"),
    ],
)
def test_rule_that_the_way_of_tracing_cannot_serve(gate, tracer, way, rule, words):
    assert_doubted(gate("suite", "a=0", "b=0", "c=0", options=way).check(*rule), words)
    assert_refused(tracer.try_run("echo", "started", options=[*way, *rule]), words)


def test_the_rate_that_is_named_will_do(gate):
    assert (
        gate("suite", "a=0", "b=0", options=["--sample", "16k"]).check("--max-test-leak", "100k", "--warmup", 1).status
        == 0
    )


def test_older_capture_has_no_threads(tmp_path):
    assert_doubted(released_capture(tmp_path, 1).check("--max-new-threads", 9), "did not record threads")
