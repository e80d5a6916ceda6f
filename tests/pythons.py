"""The interpreters that the tests trace: Debian's, and conda-forge's from `scripts/setup conda`."""

from pathlib import Path

from harness import installed

DEBIAN = "/usr/bin/python3"
VERSIONS = ["3.9", "3.10", "3.11", "3.12", "3.13", "3.14"]


def prefix_of(version):
    return Path("/usr") if version == "debian" else installed(f"python-{version}")


def python_of(version):
    return prefix_of(version) / "bin" / "python3"


def number_of(version):
    return "3.11" if version == "debian" else version


def python_frames(site):
    return [[f["function"], f["file"], f["line"]] for f in site["frames"] if f["language"] == "python"]
