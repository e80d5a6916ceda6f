"""The formats of `check`."""

from xml.etree import ElementTree

import pytest
from harness import assert_refused, heapdelta, line_of
from markdown_it import MarkdownIt

HOSTILE = 't::a[<img src=x> & "q" `` | ]]> **b** \x1b[2J\n# é\uffff]'
SHOWN = HOSTILE.replace("\x1b", r"\x1b").replace("\n", r"\x0a").replace("\uffff", r"\xef\xbf\xbf")
RULES = "--warmup", 1, "--max-test-leak", 100, "--max-peak", "1G", "--no-steady-growth"


@pytest.fixture(scope="module")
def capture(module_tracer, build):
    return module_tracer.run(build("gate.c"), "suite", "t::first=0", f"{HOSTILE}=5000", "t::fine=100")


def output(capture, *options):
    result = heapdelta("check", capture.path, *RULES, *options)
    assert result.returncode == 23, result.stderr
    return result.stdout


def test_text_has_the_rule_the_test_the_bytes_the_line_and_the_stack(capture):
    leak = f"leak (gate.c:{line_of('gate.c', 'leak')})"
    lines = output(capture).splitlines()
    assert lines[0] == f"FAILED --max-test-leak: {SHOWN} kept 5,000 bytes, over the limit of 100: 5,000 under {leak}."
    assert f"      #0   {leak}" in lines
    assert [line.split(":")[0] for line in lines[-2:]] == ["CANNOT PASS", "PASSED --max-peak"]


def test_json_has_the_id_as_it_is(capture):
    assert capture.check(*RULES).found == [("max-test-leak", HOSTILE, 5000)]


def test_junit(capture):
    (suite,) = ElementTree.fromstring(output(capture, "--format", "junit"))
    assert [(case.get("classname"), case.get("name"), [child.tag for child in case]) for case in suite] == [
        ("heapdelta.max-test-leak", SHOWN, ["failure"]),
        ("heapdelta.max-test-leak", "t::fine", []),
        ("heapdelta.max-peak", "max-peak", []),
        ("heapdelta.no-steady-growth", "no-steady-growth", ["error"]),
    ]
    assert [suite.get(count) for count in ("tests", "failures", "errors")] == ["4", "1", "1"]
    assert "#0   leak (gate.c:" in suite[0][0].text


def test_markdown_keeps_names_as_text(capture, tmp_path):
    (tmp_path / "s").write_text("leak:`` <b> ```\n")
    page = MarkdownIt().enable("table").render(output(capture, "--format", "markdown", "--suppress", tmp_path / "s"))
    root = ElementTree.fromstring(f"<body>{page}</body>")
    assert not {element.tag for element in root.iter()} & {"img", "b", "a", "em", "h1"}
    assert root.find("pre/code").text.startswith(f"{SHOWN} kept 5,000 bytes")
    assert ["".join(cell.itertext()) for cell in root.iter("td")][1::2] == ["1 violation", "passed", "cannot pass"]
    assert any("leak:`` <b> ```" in code.text for code in root.iterfind("ul/li/code"))


def test_output_goes_to_a_file_but_never_over_an_input(capture, tmp_path):
    assert output(capture, "-o", tmp_path / "out") == ""
    assert (tmp_path / "out").read_text() == output(capture)
    (tmp_path / "s").write_text("leak:a\n")
    for options in (
        ["-o", capture.path],
        ["--write-suppressions", capture.path],
        ["--suppress", tmp_path / "s", "-o", tmp_path / "s"],
    ):
        assert_refused(heapdelta("check", capture.path, *RULES, *options), "overwrite")


def test_pass_that_cannot_be_written_is_no_pass(capture):
    assert_refused(heapdelta("check", capture.path, "--max-peak", "1G", "-o", "/dev/full"), "cannot write")
