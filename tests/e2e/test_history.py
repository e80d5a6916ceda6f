"""What recurs across runs and shards."""

import json
from html.parser import HTMLParser

import pytest
from harness import assert_refused, heapdelta, line_of

# Whichever is first also pays 5,000,000 bytes.
RUNS = [
    "opener=0 always=1000 began_other=0 flaky=0 fixed=300 <b>clean=0",
    "always=1000 began_other=0 flaky=400 fixed=300 <b>clean=0",
    "opener=0 shard_only=70",
    "opener=0 always=1000 began_other=900 flaky=0 fixed=0 <b>clean=0",
    "<b>clean=0 always=1000 began_other=900 flaky=400 fixed=0",
]


@pytest.fixture(scope="module")
def paths(module_tracer, build):
    made = []
    for number, run in enumerate(RUNS):
        module_tracer.capture = module_tracer.directory / f"run-{number}.db"
        made.append(module_tracer.run(build("gate.c"), "suite", *run.split()).path)
    return made


def history(*arguments):
    result = heapdelta("history", *arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout


def data_of(*arguments):
    return json.loads(history("--format", "json", *arguments))


def test_tests_come_worst_first_with_their_habits(paths):
    tests = data_of(*paths)["tests"]
    assert [(t["id"], t["habit"], t["leaking_runs"], t["runs"], t["kept_bytes"]) for t in tests] == [
        ("always", "always", 4, 4, [1000, 5_001_000, 1000, 1000]),
        ("began_other", "began", 2, 4, [0, 0, 900, 900]),
        ("flaky", "sometimes", 2, 4, [0, 400, 0, 400]),
        ("fixed", "fixed", 2, 4, [300, 300, 0, 0]),
        ("shard_only", "always", 1, 1, [70]),
        ("<b>clean", "first", 0, 4, [0, 0, 0, 5_000_000]),
        ("opener", "first", 0, 3, [5_000_000] * 3),
    ]
    assert (tests[1]["began"], tests[1]["captures"], tests[0]["began"]) == (str(paths[3]), [0, 1, 3, 4], None)


def test_sites_count_only_the_runs_that_could_show_them(paths):
    sites = data_of(*paths)["sites"]
    assert [(site["frame"]["function"], site["habit"], site["kept_bytes"]) for site in sites] == [
        ("leak", "always", [1300, 1700, 70, 1000, 1400]),
        ("other_leak", "began", [0, 0, 900, 900]),
    ]


def test_small_leaks_can_be_passed_over(paths):
    assert [test["id"] for test in data_of("--min-leak", 900, *paths)["tests"] if test["leaking_runs"]] == ["always"]


def test_text(paths):
    text = history(*paths)
    assert "In 5 captures, 5 of 7 tests and 2 functions leaked." in text
    assert f"began to leak in {paths[3]}, under other_leak (gate.c:{line_of('gate.c', 'other')})" in text
    assert "opener\n" + " " * 32 + "keeps bytes only when it is first in its worker" in text


def test_page_keeps_names_as_text(paths):
    tags, words = [], []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes).get("class")))
    parser.handle_data = words.append
    parser.feed(history("--format", "html", *paths))
    assert ("<b>clean" in words, ("b", None) in tags) == (True, False)
    assert tags.count(("i", "leak")) == 11 + 7


def test_loops_are_compared_by_their_rounds_across_builds(gate):
    runs = gate("rounds", 0, 0), gate("rounds", 64, 64), gate("rounds", 64, 64, flags=["-DMOVED"])
    (site,) = data_of(*(run.path for run in runs))["sites"]
    assert (site["id"], site["kept_bytes"], site["began"]) == ("leak (gate.c)", [0, 128, 128], str(runs[1].path))


def test_incomplete_capture_is_named(gate, paths):
    path = gate("small_blocks", 100, options=["--max-blocks", 10]).path
    assert not data_of(paths[0], path)["complete"]
    assert f"incomplete, since {path} lacks" in history(paths[0], path)


def test_refusals(paths, tmp_path):
    assert_refused(heapdelta("history"), "needs captures")
    assert_refused(heapdelta("history", paths[0], tmp_path / "a", tmp_path / "b"), f"cannot read {tmp_path}/a")
    assert_refused(heapdelta("history", *paths, "--warmup", 3), f"in {paths[2]}, too few rounds")
    assert_refused(heapdelta("history", *paths, "-o", paths[1]), "overwrite")
