"""Each rule, at its limit and past it."""

import os

import pytest
from harness import assert_refused, functions, heapdelta, line_of, step

LEAK = f"leak (gate.c:{line_of('gate.c', 'leak')})"
STEADY = "--no-steady-growth"


@pytest.fixture(scope="module")
def handles(build):
    return build("handles.cc"), build("handle_library.cc", "-shared", "-fPIC")


def test_max_growth(gate):
    capture = gate("rounds", 100, 200, "300,7")
    assert capture.check("--max-growth", 1_000_607).status == 0
    assert capture.check("--max-growth", 1_000_606).found == [("max-growth", None, 1_000_607)]
    assert capture.check("--max-growth", 507, "--warmup", 1).status == 0
    (violation,) = capture.check("--max-growth", 506, "--warmup", 1).violations
    assert (
        f"grew by 507 bytes from round#2 to end, over the limit of 506: 500 under {LEAK}, 7 under"
        in violation["message"]
    )
    assert [(site["delta_bytes"], functions(site)[0]) for site in violation["sites"]] == [
        (500, "leak"),
        (7, "other_leak"),
    ]


def test_max_peak_names_the_interval_and_the_allocation(gate):
    capture = gate("rounds", 100, 200, 0)
    assert capture.check("--max-peak", 5300, "--from", "round").status == 0
    (violation,) = capture.check("--max-peak", 5299, "--from", "round").violations
    assert "peaked at 5,300 bytes from round#3 to round#4, over the limit of 5,299" in violation["message"]
    assert violation["message"].endswith(f"reached under spike (gate.c:{line_of('gate.c', 'spike')})")


def test_max_test_leak(gate):
    capture = gate("suite", "a=0", "b=1000", "c=1001", "d=2000")
    assert capture.check("--max-test-leak", 1000).found == [
        ("max-test-leak", name, size) for name, size in (("a", 5_000_000), ("d", 2000), ("c", 1001))
    ]
    assert [test for _, test, _ in capture.check("--max-test-leak", 1000, "--warmup", 1).found] == ["d", "c"]
    assert capture.check("--max-test-leak", 2000, "--warmup", 1).status == 0
    assert capture.check("--max-peak", 0, "--warmup", 1).found == [("max-peak", "d", 4001)]


@pytest.mark.parametrize(
    ("rounds", "bytes_a_round"),
    [
        ("64 64 64", 64),
        ("64 64 0 64 64", 64),
        ("0 1 1", 1),
        ("64 0 64 0 64 64", None),
        ("30000 0 0 0", None),
        ("200 200 200 0 0 0", None),
        ("0 0 0", None),
    ],
)
def test_steady_growth_misses_at_most_one_round(gate, rounds, bytes_a_round):
    verdict = gate("rounds", *rounds.split()).check(STEADY)
    assert (verdict.status, verdict.found) == (
        (23, [("no-steady-growth", None, bytes_a_round)]) if bytes_a_round else (0, [])
    )


def test_first_use_a_full_cache_and_a_replaced_block_pass(tracer, build):
    assert tracer.run(build("markers.c"), "settling").check(STEADY, "--rounds", "env").status == 0


def test_leak_that_begins_late_is_pointed_out_and_found_after_a_warm_up(gate):
    capture = gate("rounds", 0, 0, 64, 64, 64, 64)
    assert "grows by about 64 bytes a round" in capture.check(STEADY).notes
    assert capture.check(STEADY, "--warmup", 2).found == [("no-steady-growth", None, 64)]


def test_one_leak_over_hundreds_of_stacks_is_one_finding(gate):
    (violation,) = gate("many_stacks").check(STEADY, "--top", 0).violations
    assert (violation["bytes"], len(violation["sites"]), len(violation["groups"])) == (3000, 300, 1)
    assert violation["message"].endswith(
        f"3,000 bytes behind each round, in 4 rounds from round#1 to round#5: 3,000 under {LEAK}"
    )


def test_tests_are_rounds(gate):
    assert gate("suite", "a=8", "b=8", "c=8", "d=8").check(STEADY, "--warmup", 1).found == [
        ("no-steady-growth", None, 8)
    ]


def test_report_points_out_a_vector_that_doubles(gate):
    capture = gate("doubling")
    assert capture.check(STEADY).status == 0
    assert "Growth in steps" in capture.stderr
    assert (
        f"6,400  doubling (gate.c:{line_of('gate.c', 'vector')}), in 7 rounds, last by 3,200 in round 33"
        in capture.stderr
    )


@pytest.mark.parametrize(
    ("rounds", "kinds"),
    [
        ("900 800 500 400 0 300 200 0 100", ["filling"]),
        ("900 800 500 400 0 0 0 0 0", []),
        ("50 50 50 0 0 0 0 0 0", []),
        ("50 50 50 50 50 50 50 50 50", []),
        ("50 0 0 50 0 0 50 0 0 50 0", ["steps"]),
        ("50 0 50 0 50 0 0 0 0 0 0", []),
    ],
)
def test_report_tells_a_cache_that_is_still_filling_from_one_that_is_full(gate, rounds, kinds):
    capture = gate("rounds", *rounds.split())
    assert [trend["kind"] for trend in capture.report().process["trends"]] == kinds
    assert ("a cache that is still filling" in capture.stderr) == (kinds == ["filling"])


def test_handle_leaks_are_those_made_in_the_window(tracer, handles):
    capture = tracer.run(handles[0], "forgetful", handles[1])
    assert [count for _, _, count in capture.check("--no-handle-leaks").found] == [4, 1]
    (violation,) = capture.check("--no-handle-leaks", "--warmup", 1, "--rounds", "env").violations
    assert "made 3 TF_Sessions from round#2 to end that never reached TF_DeleteSession" in violation["message"]
    assert violation["sites"][0]["frames"][0]["line"] == line_of("handles.cc", "forgotten")
    assert capture.check("--no-handle-leaks", "--from", "round#5").status == 0


def test_misuse_breaks_the_rule_on_handles(tracer, handles):
    (violation,) = (
        tracer.run(handles[0], "deleted_twice", handles[1], options=["--no-heap"]).check("--no-handle-leaks").violations
    )
    assert "called TF_DeleteSession 1 time on a TF_Session that was already deleted" in violation["message"]


@pytest.mark.kernel
def test_new_threads_are_not_offset_by_older_ones_that_end(gate):
    capture = gate("threads", options=["--no-heap"])
    assert capture.check("--max-new-threads", 2, "--no-handle-leaks", "--from", "round").status == 0
    (violation,) = capture.check("--max-new-threads", 1, "--from", "round").violations
    assert (violation["count"], violation["groups"][0]["frame"]["line"]) == (2, line_of("gate.c", "thread"))
    for joined in (1, 100, 200):
        threads = capture.report("--from", "round", "--to", f"joined#{joined}").handles["thread"]
        assert (threads["created"], threads["live"]) == (2 + joined, 2)


def test_threads_that_die_with_their_process_were_still_running(gate):
    assert gate("threads", "die", status=137).check("--max-new-threads", 0).found == [("max-new-threads", None, 2)]


def test_under_sampling_only_the_lower_end_breaks_a_limit(gate):
    capture = gate("small_blocks", 10_000, options=["--sample", "64k"], env={**os.environ, "HEAPDELTA_SEED": "1"})
    window = capture.report().window
    lower_end = window["delta_bytes"] - window["error_bytes"]
    assert 7_000_000 < lower_end < 10_000_000
    assert capture.check("--max-growth", lower_end - 1).found == [("max-growth", None, window["delta_bytes"])]
    verdict = capture.check("--max-growth", lower_end)
    assert (verdict.status, "by less than their error" in verdict.notes) == (0, True)


def test_under_sampling_a_large_block_is_still_exact(gate):
    capture = gate("suite", "a=0", "b=1000001", options=["--sample", "128k"])
    assert capture.check("--max-test-leak", 1_000_000, "--warmup", 1).found == [("max-test-leak", "b", 1_000_001)]


@pytest.mark.parametrize(
    ("arguments", "status", "ending"),
    [
        (("rounds", 0, 0, 0), 0, "done, and no rule is broken"),
        (("rounds", 64, 64, 64), 23, "a rule is broken: --no-steady-growth, with 1 violation"),
        (("rounds", 64), 125, "too little was seen to pass"),
        (("failing", 64, 64, 64), 7, "the command failed with status 7"),
    ],
)
def test_run_is_a_gate_in_one_command(gate, arguments, status, ending):
    capture = gate(*arguments, options=[STEADY, "--rounds", "env"], status=status)
    assert capture.stderr.splitlines()[-1].startswith(f"heapdelta: {ending}")
    assert (f"64 under {LEAK}" in capture.stderr) == (status in (23, 7))


def test_attach_is_one_too(tracer, build):
    target = tracer.start_paused(build("markers.c"), "serving")
    attached = tracer.attach(target.pid, options=[STEADY])
    step(target, "....")
    attached.terminate()
    assert "FAILED --no-steady-growth" in attached.communicate()[1]
    assert attached.returncode == 23


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ([], "needs a rule"),
        (["--warmup", 1], "needs a rule"),
        (["--max-growth", "much"], "--max-growth 'much' is not a size"),
        (["--max-new-threads", -1], "is not a count"),
        (["--max-growth", 1, "--warmup", "1.5"], "--warmup '1.5' is not a count"),
        (["--max-growth", 1, "--format", "yaml"], "use text, json, junit or markdown"),
        (["--max-growth", 1, "--baseline", "/nowhere"], "in the baseline, cannot read /nowhere"),
        (["--baseline", "/nowhere"], "has no rule"),
        (["--max-growth", 1], "cannot read"),
    ],
)
def test_wrong_usage(tmp_path, options, words):
    assert_refused(heapdelta("check", tmp_path / "none.db", *options), words)
