"""The recipes of docs/ci.md, as they stand there."""

import os
import re
import subprocess
from xml.etree import ElementTree

import pytest
from harness import HEAPDELTA, ROOT, installed
from pythons import DEBIAN

BLOCKS = re.findall(r"```\w+\n(.*?)```", (ROOT / "docs" / "ci.md").read_text(), re.DOTALL)
RULES, GITHUB, GITLAB, DOCKER = BLOCKS
SUITE = """
import pytest
kept = []
@pytest.mark.parametrize("size", [0, 0, 0, 0, 0, 0, 0, 7 << 20])
def test_keep(size):
    kept.append(bytearray(size))
"""


def test_workflow_passes_actionlint():
    result = subprocess.run(
        [installed("actionlint") / "bin" / "actionlint", "-"], input=GITHUB, capture_output=True, text=True, check=False
    )
    assert (result.returncode, result.stdout) == (0, "")


@pytest.mark.parametrize(
    ("recipe", "summary"),
    [(GITHUB, "summary"), (GITLAB, "leaks.xml"), (DOCKER, None)],
    ids=["github", "gitlab", "docker"],
)
def test_commands_find_the_leak(tracer, recipe, summary):
    folder = tracer.directory
    (folder / "leaks.rules").write_text(RULES)
    (folder / "test_keep.py").write_text(SUITE)
    commands = re.findall(r"heapdelta ((?:run|check) .*)", recipe)
    prelude = f'heapdelta={HEAPDELTA}; GITHUB_STEP_SUMMARY=summary; "$heapdelta" '
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}
    assert len(commands) == (2 if summary else 1)
    for command in commands:
        line = prelude + command.replace("-- pytest", f"-- {DEBIAN} -m pytest")
        result = subprocess.run(
            line, shell=True, cwd=folder, env=environment, capture_output=True, text=True, check=False
        )
        assert result.returncode == 23, result.stdout + result.stderr
    found = (folder / summary).read_text() if summary else result.stderr
    assert "test_keep.py::test_keep[7340032] kept" in found
    assert summary != "leaks.xml" or ElementTree.fromstring(found).get("failures") == "1"
