"""The interpreters that the tests trace: Debian's, and conda-forge's from `scripts/setup python`."""

import os
from pathlib import Path

import pytest
from harness import ROOT

DEBIAN = "/usr/bin/python3"
VERSIONS = ["3.9", "3.10", "3.11", "3.12", "3.13", "3.14"]


def prefix_of(version):
    if version == "debian":
        return Path("/usr")
    prefix = ROOT / "build" / "python" / version
    if not prefix.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"Python {version} needs `scripts/setup python`")
    return prefix


def python_of(version):
    return prefix_of(version) / "bin" / "python3"


def number_of(version):
    return "3.11" if version == "debian" else version


def python_frames(site):
    return [[f["function"], f["file"], f["line"]] for f in site["frames"] if f["language"] == "python"]
