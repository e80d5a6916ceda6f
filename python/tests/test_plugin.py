"""Runs in each supported Python, against the installed wheel. tests/e2e/test_package.py starts it."""

import os
import re
import subprocess
import sys

import pytest

SUITE = """
import ctypes, functools, unittest, pytest

malloc = ctypes.CDLL(None).malloc
table = functools.cache(lambda: malloc(5_000_000))

@pytest.mark.limit_leaks("1 MB")
def test_leaks():
    malloc(3_000_000)

@pytest.mark.limit_leaks("1 MB")
def test_first_use():
    table()

@pytest.mark.limit_leaks(" 1kb ")
@pytest.mark.limit_memory("100 MB")
def test_garbage():
    cycle = [bytearray(20_000_000)]
    cycle.append(cycle)

@pytest.mark.limit_memory("10 MB")
def test_peak():
    bytearray(20_000_000)

@pytest.mark.limit_leaks("much")
def test_bad_size():
    pass

class Case(unittest.TestCase):
    @pytest.mark.limit_leaks("2 MB")
    def test_unit(self):
        malloc(2_097_152 + 100_000)

def test_unmarked(tmp_path):
    (tmp_path / "new").mkdir()
    malloc(1_500_000)
"""
FAILING = {"test_leaks", "test_first_use", "test_peak", "test_bad_size", "test_unit"}


@pytest.fixture
def run(tmp_path):
    def run(*options, prefix=()):
        (tmp_path / "test_it.py").write_text(SUITE)
        environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
        command = *prefix, sys.executable, "-m", "pytest", "-q", "--strict-markers", *options
        result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)
        return set(re.findall(r"^FAILED \S+::(\w+)", result.stdout, re.MULTILINE)), " ".join(result.stdout.split())

    return run


def figure(pattern, text):
    return pytest.approx(int(re.search(pattern.replace("N", r"([\d,]+)"), text)[1].replace(",", "")), abs=20_000)


def test_it_does_nothing_unless_asked(run):
    failed, text = run()
    assert (failed, "7 passed" in text, "heapdelta" in text) == (set(), True, False)


@pytest.mark.parametrize("workers", [0, 2])
def test_limits_fail_the_test_and_the_worst_are_listed(run, workers):
    failed, text = run("--heapdelta", "-n", str(workers))
    assert failed == FAILING
    assert figure("limit_memory: the test peaked at N bytes, over its limit of 10,485,760", text) == 20_000_000
    assert "over its limit of 1,048,576 3,000,000 test_leaks (test_it.py:9)" in text
    assert "'much' is not a size" in text
    summary = text.partition("the tests that kept the most bytes")[2].partition("short test summary")[0]
    assert re.findall(r"::(test_\w+)", summary)[:4] == ["test_first_use", "test_leaks", "test_unit", "test_unmarked"]
    assert figure("N test_it.py::test_unmarked", summary) == 1_500_000
    assert ("under test_unmarked (test_it.py:36)" in summary, "incomplete" in summary) == (True, False)


def test_repeats_tell_a_first_use_from_a_leak(run):
    failed, text = run("--heapdelta-repeat", "2")
    assert (failed, "4 failed, 3 passed" in text) == (FAILING - {"test_first_use"}, True)
    assert text.count("each repeat kept 3,000,000") == 1
    assert re.search(r"::test_first_use under \S+ \S+ a first use", text)
    assert figure(r"::test_unmarked under \S+ \S+ a leak: each repeat kept N bytes", text) == 1_500_000


def test_it_uses_the_run_that_it_is_under(run):
    prefix = os.environ["HEAPDELTA"], "run", "--sample", "128k", "--", "env", "HEAPDELTA=nowhere"
    failed, text = run("--heapdelta", "-k", "not unit", prefix=prefix)
    assert failed == FAILING - {"test_unit"} | {"test_garbage"}
    assert "limit of 1,024 bytes is too fine" in text
