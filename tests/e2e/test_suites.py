"""Tests under pytest, with no plugin."""

import os
import re

import pytest
from harness import FIXTURES, line_of, wait_until
from pythons import DEBIAN

SUITES = FIXTURES / "suites"
PYTEST = DEBIAN, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-c", os.devnull
QUIET = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONDONTWRITEBYTECODE": "1"}


def run_suite(tracer, suite, *arguments, environment=(), **more):
    environment = {**os.environ, **QUIET, **dict(environment)}
    return tracer.run(*PYTEST, "--rootdir", suite.parent, suite, *arguments, env=environment, cwd=suite.parent, **more)


def by_name(process):
    return {test["id"].partition("::")[2]: test for test in process["tests"]}


def large_blocks(test):
    """The suites' own blocks are multiples of 100,000 bytes, which no small or sampled one is."""
    return sum(site["kept_bytes"] for site in test["sites"] if site["kept_bytes"] % 100_000 == 0)


@pytest.fixture(scope="module")
def handles(build):
    return {"HANDLE_LIBRARY": str(build("handle_library.cc", "-shared", "-fPIC"))}


@pytest.fixture(scope="module")
def leaks(module_tracer, handles):
    return run_suite(module_tracer, SUITES / "leaks.py", environment=handles)


@pytest.fixture(scope="module")
def tests(leaks):
    report = leaks.report("--family", "heap", "--top", 3)
    assert report.complete
    return by_name(report.process)


def test_each_test_has_its_position_and_only_the_first_is_marked(tests):
    assert [(test["position"], test["first"], test["partial"]) for test in tests.values()] == [
        (position, position == 1, False) for position in range(1, 14)
    ]
    assert tests["test_start_up"]["id"] == "leaks.py::test_start_up"


def test_leaks_are_kept_at_their_lines(tests):
    for name, size in ("small", 1_000_000), ("large", 2_000_000):
        test = tests[f"test_{name}_leak"]
        group = test["groups"][0]
        assert (test["kept_bytes"], group["kept_bytes"]) == (size, size)
        assert (group["frame"]["function"], group["frame"]["line"]) == (
            f"test_{name}_leak",
            line_of("suites/leaks.py", name),
        )


@pytest.mark.parametrize(
    ("name", "delta"),
    [("test_wider_fixture", 3_000_000), ("test_narrow_fixture", 4_000_000), ("test_garbage", 5_000_000)],
)
def test_what_is_freed_later_is_in_the_delta_and_not_kept(tests, name, delta):
    assert (tests[name]["delta_bytes"], tests[name]["kept_bytes"]) == (delta, 0)


def test_memory_that_is_given_back_is_only_a_peak(tests):
    decoy = tests["test_decoy"]
    assert (decoy["kept_bytes"], decoy["delta_bytes"], decoy["peak_bytes"] // 100_000) == (0, 0, 500)


def test_what_the_runner_keeps_is_set_apart(tests):
    assert (tests["test_output"]["kept_bytes"], tests["test_output"]["runner"]["delta_bytes"] // 100_000) == (0, 60)


def test_threads_and_handles_that_are_left(tests):
    left = {
        name: (test["threads_left"], [(h["type"], h["live"]) for h in test["handles"]]) for name, test in tests.items()
    }
    assert left.pop("test_thread_and_handle") == (1, [("TF_Graph", 1), ("thread", 1)])
    assert all(each == (0, []) for each in left.values())


def test_text_lists_the_worst_tests_and_the_lines_that_they_share(leaks):
    text = leaks.text("--family", "heap")
    assert re.findall(r"^#(\d+) leaks.py::(\S+)", text, re.MULTILINE)[:2] == [
        ("6", "test_large_leak"),
        ("3", "test_small_leak"),
    ]
    assert "#1 leaks.py::test_start_up (the first, so it pays for start-up)" in text
    assert f"2,000,000  test_large_leak (leaks.py:{line_of('suites/leaks.py', 'large')})" in text
    assert f"300,000  keep_shared (leaks.py:{line_of('suites/leaks.py', 'shared')}), in 3 tests" in text
    assert "leaves 1 TF_Graph, 1 thread" in text
    assert "test_decoy" not in text


def test_without_the_heap_tests_still_show_what_they_leave(tracer, handles):
    text = run_suite(tracer, SUITES / "leaks.py", environment=handles, options=["--no-heap"]).stderr
    assert re.findall("^#.*", text, re.MULTILINE) == ["#9 leaks.py::test_thread_and_handle leaves 1 TF_Graph, 1 thread"]


def test_window_cuts_a_test(leaks):
    name = "leaks.py::test_small_leak"
    (test,) = leaks.report("--from", f"{name} (call)", "--to", f"{name} (teardown)", "--family", "heap").process[
        "tests"
    ]
    assert (test["id"], test["position"], test["partial"], test["kept_bytes"]) == (name, 3, True, 1_000_000)


def test_every_xdist_worker_has_its_own_tests(tracer, handles):
    arguments = "-p", "xdist.plugin", "-n", 5
    capture = run_suite(tracer, SUITES / "leaks.py", *arguments, environment=handles, options=["--sample", "64k"])
    workers = [process for process in capture.report("--family", "heap").processes if process["tests"]]
    tests = {name: test for worker in workers for name, test in by_name(worker).items()}
    assert (len(workers), len(tests)) == (5, 13)
    assert all([test["first"] for test in worker["tests"]][:2] == [True, False] for worker in workers)
    assert [large_blocks(tests[name]) for name in ("test_small_leak", "test_large_leak", "test_decoy")] == [
        1_000_000,
        2_000_000,
        0,
    ]
    assert capture.stderr.count("(the first, so it pays for start-up)") == 5


def test_tests_that_disturb_the_variable_are_still_told_apart(tracer):
    report = run_suite(tracer, SUITES / "odd.py", "--tb=no", status=1, options=["--sample", "64k"]).report()
    tests = report.processes[0]["tests"]
    names = re.findall(r"^def (test_\w+)", (SUITES / "odd.py").read_text(), re.MULTILINE)
    assert [(test["id"], large_blocks(test), test["partial"]) for test in tests] == [
        (f"odd.py::{name}", position * 100_000, False) for position, name in enumerate(names, 1)
    ]


def write_suite(tracer, text):
    (tracer.directory / "t.py").write_text(text)
    return tracer.directory / "t.py"


def test_ids_come_through_whole(tracer):
    longest = 1024 - len("t.py::test_id[]")
    ids = ["a b  c", "[x][", 'it\'s "so" (call)', "测试 тест اختبار 😀", "%s\x1b[2J", "y" * longest, "z" * 100_000]
    text = f"import pytest\n@pytest.mark.parametrize('id', {ids!r})\ndef test_id(id): pass"
    raw = "-o", "disable_test_id_escaping_and_forfeit_all_rights_to_community_support=true"
    capture = run_suite(tracer, write_suite(tracer, text), *raw, options=["--no-heap"])
    report = capture.report()
    assert [test["id"] for test in report.process["tests"]] == [f"t.py::test_id[{each}]"[:1024] for each in ids]
    assert not any(test["partial"] for test in report.process["tests"])
    assert report.warnings["label-cut"]["count"] == 3


def test_skipped_test_is_neither_the_first_nor_part_of_another(tracer):
    lines = [f"@pytest.mark.skip\ndef test_skipped_{name}(): pass\ndef test_{name}(): pass" for name in "ab"]
    capture = run_suite(tracer, write_suite(tracer, "\n".join(["import pytest", *lines])), options=["--no-heap"])
    assert [(test["id"], test["first"]) for test in capture.report().process["tests"]] == [
        ("t.py::test_a", True),
        ("t.py::test_b", False),
    ]
    assert not capture.report("--from", "no test#2", "--to", "no test#3").process["tests"]


def test_test_that_kills_its_process_is_partial(tracer):
    text = "import os\ndef test_fine(): pass\ndef test_fatal(): (bytearray(7_000_000 - 1), os.kill(os.getpid(), 9))"
    capture = run_suite(tracer, write_suite(tracer, text), status=137, options=["--sample", "64k"])
    assert [(large_blocks(test), test["partial"]) for test in capture.report().process["tests"]] == [
        (0, False),
        (7_000_000, True),
    ]
    assert "#2 t.py::test_fatal (seen only in part)" in capture.stderr


WAITING = """
import os, pathlib, time, pytest
kept = []
@pytest.mark.parametrize("turn", range(4))
def test_turn(turn):
    if turn == 1:
        pathlib.Path(f"ready-{os.getpid()}").touch()
        while not os.path.exists("go"):
            time.sleep(0.01)
    kept.append(bytearray(turn * 100_000 + 99_999))
"""


@pytest.mark.parametrize(("arguments", "workers"), [((), 1), (("-p", "xdist.plugin", "-n", 2, "--dist", "each"), 2)])
def test_attach_in_mid_run(tracer, arguments, workers):
    suite = write_suite(tracer, WAITING)
    target = tracer.spawn(
        *PYTEST, "--rootdir", suite.parent, suite, *arguments, cwd=suite.parent, env={**os.environ, **QUIET}
    )
    wait_until(lambda: len(list(suite.parent.glob("ready-*"))) == workers)
    attached = tracer.attach(target.pid)
    (suite.parent / "go").touch()
    processes = tracer.finish(attached).report("--family", "heap").processes
    seen = [[(t["id"], large_blocks(t), t["first"], t["partial"]) for t in p["tests"]] for p in processes if p["tests"]]
    expected = [
        ("t.py::test_turn[1]", 0, False, True),
        ("t.py::test_turn[2]", 300_000, False, False),
        ("t.py::test_turn[3]", 400_000, False, False),
    ]
    assert (target.wait(), seen) == (0, [expected] * workers)
