"""Suppressions, baselines and files of rules."""

import os
import shutil
import subprocess

import pytest
from harness import FIXTURES, assert_refused, heapdelta
from pythons import DEBIAN

STEADY = "--no-steady-growth"
BOTH = ("rounds", "64,8", "64,8", "64,8")
SAVED_AS = {
    "plain": lambda text: text.encode(),
    "windows": lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(),
    "classic mac": lambda text: text.replace("\n", "\r").encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "stray spaces": lambda text: "".join(f" \t{line}\u00a0 \n\n" for line in text.splitlines()).encode(),
    "latin-1 comment": lambda text: "# déjà vu\n".encode("latin-1") + text.encode(),
}


@pytest.fixture
def write(tmp_path):
    def write_(text, name="file"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return write_


@pytest.fixture(scope="module")
def both(module_tracer, build):
    module_tracer.capture = module_tracer.directory / "both.db"
    return module_tracer.run(build("gate.c"), *BOTH)


@pytest.fixture(scope="module")
def suite(module_tracer, build):
    module_tracer.capture = module_tracer.directory / "suite.db"
    return module_tracer.run(build("gate.c"), "suite", "t::first=0", "t::small=100", "t::big[a b]=9000", "t::other=300")


def bytes_a_round(verdict):
    assert not verdict.doubts
    return sum(size for _, _, size in verdict.found)


PATTERNS = {
    "leak": 0,
    "^leak$": 8,
    "other_": 64,
    "o*r_le": 64,
    "^eak": 72,
    "othe?": 72,
    "Leak": 72,
    "gate.c": 0,
    "/gate$": 0,
    "^rounds$": 0,
    "[l]": 72,
}


@pytest.mark.parametrize(("pattern", "left"), PATTERNS.items())
def test_pattern_matches_functions_files_and_modules(both, write, pattern, left):
    assert bytes_a_round(both.check(STEADY, "--suppress", write(f"leak:{pattern}\n"))) == left


@pytest.mark.parametrize("pattern", PATTERNS)
def test_leak_sanitizer_reads_the_pattern_the_same_way(build, write, pattern):
    environment = {
        **os.environ,
        "LSAN_OPTIONS": f"suppressions={write(f'leak:{pattern}')}:fast_unwind_on_malloc=0:use_stacks=0:use_registers=0",
    }
    found = subprocess.run(
        [build("gate.c", "-fsanitize=leak"), *BOTH], env=environment, capture_output=True, text=True, check=False
    ).stderr
    assert 64 * ("leak of 192 byte" in found) + 8 * ("leak of 24 byte" in found) == PATTERNS[pattern]


@pytest.mark.parametrize("way", SAVED_AS)
def test_suppressions_however_they_were_saved(both, write, way):
    path = write(SAVED_AS[way]("# known\nleak:^leak$\nLEAK : other_leak\n"))
    verdict = both.check(STEADY, "--suppress", path)
    assert (verdict.status, [(line["text"], line["kept_bytes"]) for line in verdict.data["suppressions"]]) == (
        0,
        [("leak:^leak$", 192), ("leak:other_leak", 24)],
    )


@pytest.mark.parametrize(
    ("contents", "words"),
    [
        ("leak:a\r\n\r\nrace:b\r\n", ["file:3:", "'race:b' is not a suppression"]),
        ("other_leak\n", ["file:1:", "begin it with leak:"]),
        ("#\nleak: \n", ["file:2:", "has no pattern"]),
        ("leak:a\n".encode("utf-16"), ["UTF-16", "save it as UTF-8"]),
        ("leak:a\n" * 200_000, ["larger than 1 MiB"]),
    ],
    ids=range(5),
)
def test_wrong_suppression_is_named(both, write, contents, words):
    assert_refused(heapdelta("check", both.path, STEADY, "--suppress", write(contents)), *words)


def test_report_counts_what_was_suppressed_and_lists_unused_lines(both, write):
    path = write("leak:start_up\nleak:nothing\n")
    text, window = both.text("--suppress", path), both.report("--suppress", path).window
    assert f"Suppressed: 1,000,000 kept bytes, by leak:start_up ({path}:1)" in text
    assert f"Unused suppression: leak:nothing ({path}:2)" in text
    assert (window["delta_bytes"], window["peak_bytes"]) == (216, 1_005_144)


def test_by_test_id(suite, write):
    verdict = suite.check("--max-test-leak", 0, "--suppress", write("test:first\ntest:big[a b]$\n"))
    assert [test for _, test, _ in verdict.found] == ["t::other", "t::small"]


def test_by_thread_name(gate, write):
    capture = gate("threads")
    for name, size in ("^fifteen-letters$", 3 * 777), ("^fifteen$", 0):
        (line,) = capture.check("--max-growth", 0, "--suppress", write(f"thread:{name}")).data["suppressions"]
        assert size <= line["kept_bytes"] <= size * 2  # a cancelled thread also loads the unwinder


def test_python_functions_files_and_hidden_interpreter_frames(tracer, write):
    lines = ["import os", "kept = [0] * 9", "def grow(n): kept[n] = bytearray(9999)"]
    script = write("\n".join([*lines, "for n in range(5): os.environ['HEAPDELTA_MARK'] = 'a'; grow(n)"]), "script.py")
    capture = tracer.run(DEBIAN, script)
    lines = ["leak:nothing", "leak:^grow$", "leak:script.py", "leak:PyByteArray_Resize", "group:grow (script.py)"]
    assert [capture.check(STEADY, "--suppress", write(line)).status for line in lines] == [23, 0, 0, 0, 0]


def test_written_suppressions_pass_what_was_found_and_no_more(gate, both, write):
    path = write("# mine, with no last newline")
    assert gate("rounds", 64, 64, 64).check(STEADY, "--write-suppressions", path).status == 23
    assert [line for line in path.read_text().splitlines() if not line.startswith("# --")] == [
        "# mine, with no last newline",
        "leak:^leak$",
    ]
    assert bytes_a_round(both.check(STEADY, "--suppress", path, "--write-suppressions", path)) == 8
    assert both.check(STEADY, "--suppress", path).status == 0


def test_written_suppression_of_an_outer_function_spares_what_it_calls(tracer, write):
    script = write("def inner(): return bytearray(100_000)\na = bytearray(9_000_000); b = inner()\n", "script.py")
    capture, path = tracer.run(DEBIAN, script), write("")
    capture.check("--max-growth", "8M", "--write-suppressions", path)
    assert path.read_text().splitlines()[-1] == "group:^<module> (script.py)$"
    assert capture.report("--suppress", path).site_of(100_001)


def test_baseline_survives_a_rebuild_moved_lines_and_another_folder(gate, tracer, build):
    baseline = gate("rounds", 64, 64, 64)
    folder = tracer.directory / "elsewhere"
    folder.mkdir()
    for name in ("gate.c", "fixture.h"):
        shutil.copy(FIXTURES / name, folder)
    tracer.capture = folder / "capture.db"
    rules = STEADY, "--max-growth", 0, "--max-peak", 0
    capture = tracer.run(build(folder / "gate.c", "-DMOVED", "-O0"), "rounds", 64, 64, 64)
    verdict = capture.check(*rules, "--baseline", baseline.path)
    assert (len(capture.check(*rules).found), verdict.status) == (3, 0)
    assert "the baseline excused 1 violation of --no-steady-growth" in verdict.notes


@pytest.mark.parametrize(("round_", "left"), [("80", 0), ("81", 81), ("32", 0), ("64,8", 8)])
def test_baseline_excuses_neither_a_leak_that_has_grown_nor_a_new_one(gate, round_, left):
    baseline = gate("rounds", 64, 64, 64)
    verdict = gate("rounds", *[round_] * 5).check(STEADY, "--baseline", baseline.path)
    assert bytes_a_round(verdict) == left
    assert ("(64 in the baseline)" in str(verdict.violations)) == (left == 81)


def test_baseline_knows_a_test_that_was_its_warm_up(gate):
    baseline = gate("suite", "a=9000", "b=0")
    verdict = gate("suite", "b=0", "a=9000", "c=9000", "other=100").check(
        "--max-test-leak", 0, "--warmup", 1, "--baseline", baseline.path
    )
    assert [test for _, test, _ in verdict.found] == ["c", "other"]


def test_baseline_excuses_handles_and_threads(tracer, gate, build):
    handles = tracer.run(build("handles.cc"), "forgetful", build("handle_library.cc", "-shared", "-fPIC"))
    threads = gate("threads")
    rules = "--no-handle-leaks", "--max-new-threads", 0, "--baseline"
    assert [one.check(*rules, other.path).status for one in (handles, threads) for other in (handles, threads)] == [
        0,
        23,
        23,
        0,
    ]


def test_run_will_not_write_over_its_baseline(gate, tracer):
    assert_refused(tracer.try_run("true", options=["--max-growth", 0, "--baseline", gate("rounds").path]), "overwrite")


RULES = """# Limits of this suite
warmup = 1
max-test-leak = 200
[t::big[a b]]
max-test-leak = 9k
"""


@pytest.mark.parametrize("way", SAVED_AS)
def test_rules_however_they_were_saved(suite, write, way):
    assert suite.check("--rules", write(SAVED_AS[way](RULES))).found == [("max-test-leak", "t::other", 300)]


@pytest.mark.parametrize(
    "line",
    [
        "--max-test-leak 200",
        "--max-test-leak=200",
        "MAX_TEST_LEAK: 200 B",
        'max-test-leak = "200"  # why',
        "max-test-leak\t200 # why",
    ],
)
def test_rules_however_they_were_typed(suite, write, line):
    assert [test for _, test, _ in suite.check("--rules", write(f"Warmup 1\n{line}\n")).found] == [
        "t::big[a b]",
        "t::other",
    ]


@pytest.mark.parametrize(("value", "rules"), [("", 2), (" # why", 2), (" = True", 2), (": yes", 2), (" = off", 1)])
def test_rule_without_a_value(both, write, value, rules):
    assert len(both.check("--rules", write(f"max-growth 0\nno-steady-growth{value}\n")).found) == rules


def test_last_section_wins_the_command_line_overrides_and_paths_start_at_the_file(suite, write):
    write("leak:start_up", "known.supp")
    sections = "[t::]\nmax-test-leak = 1G\n[small]\nmax-test-leak = 99\n[gone]\nmax-test-leak = 0\n"
    path = write(f"suppress = known.supp\nmax-test-leak = 1G\n{sections}")
    verdict = suite.check("--rules", path)
    assert (verdict.found, f"{path}:8 matched no test" in verdict.notes) == ([("max-test-leak", "t::small", 100)], True)
    assert suite.check("--rules", write("max-growth = 0"), "--max-growth", "1G").status == 0
    assert "no test that was seen has a limit" in suite.check("--rules", write("[gone]\nmax-test-leak = 0")).doubts


@pytest.mark.parametrize(
    ("contents", "words"),
    [
        ("warmup = 1\r\nmax-test-laek = 1M\r\n", ["file:2:", "no rule or setting 'max-test-laek'"]),
        ("\n\nmax-growth = 1,5M\n", ["file:3:", "is not a size"]),
        ("max-growth\n", ["file:1:", "is not a size"]),
        ("max-growth = 1\nmax-growth = 2\n", ["file:2:", "given twice"]),
        ("[a]\nmax-peak = 1\n", ["file:2:", "move it above"]),
        ("[a\n", ["file:1:", "is neither"]),
        ("no-steady-growth = 3\n", ["file:1:", "not true or false"]),
        ("suppress = nowhere\n", ["file:1:", "cannot read"]),
        ("# nothing\n", ["has no rule"]),
    ],
)
def test_wrong_rule_is_named(both, write, contents, words):
    assert_refused(heapdelta("check", both.path, "--rules", write(contents)), *words)


def test_unknown_family_in_a_file_of_rules_passes_nothing(both, write):
    assert "no family 'heep'" in both.check("--rules", write("family = heep\nmax-growth = 1G")).doubts


def test_output_spares_suppressions_that_a_file_of_rules_names(both, tmp_path):
    (tmp_path / "known").write_text("leak:x")
    (tmp_path / "rules").write_text("suppress = known\nmax-growth = 1G")
    assert heapdelta("check", both.path, "--rules", tmp_path / "rules", "-o", tmp_path / "known").returncode == 125
    assert (tmp_path / "known").read_text() == "leak:x"
