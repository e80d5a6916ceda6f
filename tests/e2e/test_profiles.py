"""pprof and folded stacks, as Go's own tool reads them."""

import re
import subprocess

import pytest
from harness import heapdelta, line_of

HOSTILE = "t::a[x;y \x1b[2J\n1]"
SHOWN = r"t::a[x;y \x1b[2J\x0a1]"


@pytest.fixture(scope="module")
def capture(module_tracer, build):
    return module_tracer.run(build("gate.c"), "suite", "t::first=0", f"{HOSTILE}=5000", "t::fine=100")


def test_go_reads_the_bytes_the_lines_and_the_labels(capture, tmp_path):
    assert heapdelta("report", capture.path, "--format", "pprof", "-o", tmp_path / "p").returncode == 0

    def pprof(*options):
        return subprocess.check_output(["go", "tool", "pprof", "-unit=B", *options, tmp_path / "p"], text=True)

    assert f"of {capture.report().window['kept_bytes']}B total" in pprof("-top")
    assert re.search(
        rf"100B .* leak \S*gate.c:{line_of('gate.c', 'leak')}", pprof("-top", "-lines", "-tagfocus=test=fine")
    )
    tags = pprof("-tags")
    assert re.search(rf"5000\.0B .*: {re.escape(SHOWN)}", tags)
    assert re.search(r"process: .*\n.*: gate\n", tags)


def test_folded_stacks_add_up_and_begin_with_the_process_and_the_test(capture):
    lines = [line.rsplit(" ", 1) for line in capture.text("--format", "folded").splitlines()]
    assert sum(int(size) for _, size in lines) == capture.report().window["kept_bytes"]
    (frames,) = (stack.split(";") for stack, size in lines if size == "5000")
    assert frames[:2] == [f"gate (pid {capture.report().process['pid']})", SHOWN.replace(";", ":")]
    assert frames[-1] == f"leak (gate.c:{line_of('gate.c', 'leak')})"
