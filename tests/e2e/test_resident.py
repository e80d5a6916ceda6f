import re
import subprocess

import pytest
from harness import ROOT

WARNING = "resident-not-live"


def test_fragmentation_is_resident_and_not_live(tracer, build):
    capture = tracer.run(build("resident.c"), "fragmented")
    report = capture.scenario()
    resident = report.process["resident"]
    assert (report.window["delta_bytes"], resident["heap_bytes"], list(report.warnings)) == (
        1_638_400,
        1_638_400,
        [WARNING],
    )
    assert resident["delta_bytes"] == pytest.approx(164_000_000, rel=0.03)
    assert sum(resident.values()) == 2 * resident["delta_bytes"]
    assert all(words in capture.stderr for words in ("none of these (inferred", "MALLOC_ARENA_MAX", "malloc_trim"))


@pytest.mark.parametrize(
    ("scenario", "part"),
    [
        ("touched", "heap_bytes"),
        pytest.param("file_pages", "file_bytes", marks=pytest.mark.kernel),
        ("thread_stacks", "thread_stack_bytes"),
    ],
)
def test_what_is_explained_gets_no_warning(trace, scenario, part):
    report = trace("resident.c", scenario)
    resident = report.process["resident"]
    assert (resident[part], report.warnings) == (pytest.approx(resident["delta_bytes"], rel=0.05), {})


def test_queries_in_the_manual_run(gate):
    path = gate("rounds", 4321).path
    blocks = re.findall(r"```sql\n(.*?)```", (ROOT / "docs" / "capture.md").read_text(), re.DOTALL)
    outputs = [subprocess.check_output(["sqlite3", "-bail", path], input=block, text=True) for block in blocks]
    assert "4321|leak|" in outputs[-2]
    assert outputs[-1].startswith("start_up|")
