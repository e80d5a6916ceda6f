import subprocess

import pytest
from harness import HEAPDELTA, ROOT, assert_refused, heapdelta, line_of


@pytest.fixture
def capture(tracer, build):
    return tracer.run(build("markers.c"), "from_environment", "a", "b", "a", "c#1")


@pytest.mark.parametrize(("warm_up", "rounds"), [(0, 7), (1, 6), (3, 4)])
def test_steady_growth_is_told_with_its_line(tracer, build, warm_up, rounds):
    text = tracer.run(build("markers.c"), "leaking", warm_up).text("--rounds", "env")
    assert f"about 64 bytes stay behind each round ({rounds} rounds" in text
    assert f" 64  leak (markers.c:{line_of('markers.c', 'leak')})" in text
    assert "1,000,000 bytes came before the first round" in text


def test_first_use_a_full_cache_and_a_replaced_block_are_not_steady(tracer, build):
    text = tracer.run(build("markers.c"), "settling").text("--rounds", "env")
    assert "No steady growth in 8 rounds" in text
    assert "Their delta is 30,607 bytes" in text


def test_leak_whose_stack_differs_each_round_is_steady(tracer, build):
    text = tracer.run(build("stacks.c"), "deeper_each_round").text("--rounds", "env")
    assert "about 123 bytes stay behind each round (5 rounds" in text


def test_rounds_are_chosen_by_the_command_line_or_asked_for(tracer, build):
    program = build("markers.c")
    assert "(7 rounds, leak#1 to leak#8)" in tracer.run(program, "leaking", 0, options=["--mark-on", "leak"]).stderr
    assert "--rounds: the sources are header, env" in tracer.run(program, "leaking", 0).stderr


def test_launcher_takes_one_line(tracer, build):
    lines = tracer.run("env", build("heap.c"), "freed_later").text().splitlines()
    assert lines[0].endswith("bytes until its exec.")
    assert "freed_later (pid" in lines[2]


def test_two_rounds_give_no_verdict(tracer, build):
    text = tracer.run(build("markers.c"), "leaking", 0).text("--rounds", "env", "--to", "round#3")
    assert "Too few rounds" in text


@pytest.mark.parametrize(
    ("start", "end", "labels"),
    [("a", "b", ["a", "b"]), ("b", "a#2", ["b", "a"]), ("#0", "#2", ["start", "begin", "a"]), ("c#1", "c#1", ["c#1"])],
)
def test_markers_are_named_by_label_use_or_number(capture, start, end, labels):
    assert capture.report("--from", start, "--to", end).labels == labels


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--from", "z"], "no marker 'z'"),
        (["--to", "a#3"], "no marker"),
        (["--to", "a#0"], "no marker"),
        (["--to", "#99"], "no marker"),
        (["--from", "b", "--to", "a"], "swap"),
        (["--pid", "1"], "no such process"),
        (["-o", "/proc/report"], "cannot write"),
    ],
)
def test_selection_that_cannot_be_met(capture, options, words):
    assert_refused(heapdelta("report", capture.path, *options), words)


def test_kept_is_measured_at_the_end_of_the_window(tracer, build):
    capture = tracer.run(build("heap.c"), "freed_later")
    assert capture.report("--from", "begin", "--to", "two").intervals[0]["kept_bytes"] == 1030
    assert capture.scenario().intervals[0]["kept_bytes"] == 30


def test_top_limits_the_lists_and_not_the_totals(tracer, build):
    window = tracer.run(build("heap.c"), "every_function").scenario("--top", 2).window
    assert [site["kept_bytes"] for site in window["sites"]] == [100_000_001, 10_000_000]
    assert [group["kept_bytes"] for group in window["groups"]] == [100_000_001, 10_000_000]
    assert window["kept_bytes"] == 111_111_112


def test_labels_stay_text(tracer, build):
    labels = ["\x1b[2J%s%n\u202e", "'); DROP TABLE markers; --\n", b"\xff\xfe"]
    capture = tracer.run(build("markers.c"), "from_environment", *labels, options=["--rounds", "env"])
    assert capture.scenario().labels[1:4] == [*labels[:2], "\ufffd\ufffd"]
    assert r"\x1b[2J%s%n\xe2\x80\xae to \xff\xfe" in capture.stderr
    assert "\x1b" not in capture.stderr + capture.text("--format", "json")


def test_output_goes_to_a_file_but_never_over_the_capture(capture, tmp_path):
    assert capture.text("-o", tmp_path / "report") == ""
    assert (tmp_path / "report").read_text() == capture.text()
    assert_refused(heapdelta("report", capture.path, "-o", capture.path), "overwrite")


def test_readme_shows_what_the_example_prints(tracer, build):
    result = subprocess.run(
        [HEAPDELTA, "run", "-o", tracer.capture, build(ROOT / "examples" / "leaky.c", "-O0")],
        capture_output=True,
        text=True,
        check=True,
    )
    findings = result.stderr.split("\n\n", 1)[1].rpartition("heapdelta: done")[0]
    assert "Steady growth" in findings
    assert findings in (ROOT / "README.md").read_text()


def test_rounds_may_go_by_one_label(capture):
    assert "Too few rounds to tell a leak from a first use: 1 (a#1 to a#2)" in capture.text("--rounds", "label=a")
