"""The Python package, as its wheel installs it. Most of its tests are in python/tests."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from harness import HEAPDELTA, ROOT, TIMEOUT, functions, installed, require_root
from nobody import NOBODY, as_nobody
from pythons import DEBIAN, VERSIONS

PIP_INSTALL = "-m", "pip", "install", "--quiet", "--no-index", "--no-build-isolation"
LEAK = """
import ctypes, sys, heapdelta
malloc = ctypes.CDLL(None).malloc
try:
    with heapdelta.MemoryChecker(sudo="sudo" in sys.argv, native="python" not in sys.argv) as checker:
        for _ in range(5):
            malloc(64)
            checker.record_snapshot()
        checker.assert_no_leak_if_all_possibly_except_one()
except (AssertionError, heapdelta.Error) as error:
    print(error)
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run(["make", "-s", "wheel", f"BUILD={folder}"], cwd=ROOT, check=True)
    (path,) = folder.glob("*.whl")
    return path


@pytest.fixture(scope="module")
def library(wheel):
    """A folder with the package, which anyone may read."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        subprocess.run([DEBIAN, *PIP_INSTALL, "--target", folder, wheel], check=True)
        yield Path(folder)


@pytest.mark.parametrize("version", [VERSIONS[0], VERSIONS[-1]])
def test_package_passes_its_tests(wheel, tmp_path, version):
    require_root()
    python = tmp_path / "env" / "bin" / "python"
    base = installed(f"pytest-{version}") / "bin" / "python"
    subprocess.run([base, "-m", "venv", "--system-site-packages", "--without-pip", tmp_path / "env"], check=True)
    subprocess.run([python, *PIP_INSTALL, wheel], check=True)
    tests = shutil.copytree(ROOT / "python" / "tests", tmp_path / "tests")
    environment = {"PATH": os.environ["PATH"], "HEAPDELTA": str(HEAPDELTA), "TMPDIR": str(tmp_path)}
    subprocess.run([python, "-m", "pytest", "-q"], cwd=tests, env=environment, check=True, timeout=TIMEOUT)


def test_package_installs_from_a_git_url(tmp_path):
    shutil.copytree(ROOT / "python", tmp_path / "clone" / "python")
    git = "git", "-C", tmp_path / "clone", "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "test"]):
        subprocess.run([*git, *words], check=True)
    url = f"git+file://{tmp_path}/clone#subdirectory=python"
    subprocess.run([DEBIAN, *PIP_INSTALL, "--target", tmp_path / "lib", url], check=True)
    assert (tmp_path / "lib" / "heapdelta" / "py.typed").exists()
    subprocess.run([sys.executable, "-c", "from heapdelta import MemoryChecker"], cwd=tmp_path / "lib", check=True)


def test_unprivileged_process_reads_its_results_from_a_root_tracer(tracer, library):
    drop = "setpriv", f"--reuid={NOBODY.pw_uid}", f"--regid={NOBODY.pw_gid}", "--clear-groups"
    environment = {"PATH": "/usr/bin", "PYTHONPATH": str(library)}
    capture = tracer.run(*drop, DEBIAN, "-c", LEAK, env=environment, cwd="/")
    assert capture.stdout.startswith("64 bytes stay behind at each snapshot")
    assert capture.path.stat().st_mode & 0o077 == 0
    assert not any("Censuses.take" in functions(site) for site in capture.report().window["sites"])


@pytest.mark.parametrize(
    ("word", "expected"), [("sudo", "64 bytes stay behind"), ("native", "pass sudo=True"), ("python", None)]
)
def test_checker_without_rights(home, library, word, expected):
    (home / "leak.py").write_text(LEAK)
    result = as_nobody(home, f"HEAPDELTA=./heapdelta PYTHONPATH={library} {DEBIAN} leak.py {word}")
    assert (result.returncode, result.stderr) == (0, "")
    assert expected in result.stdout if expected else not result.stdout


def test_checker_under_a_sampling_run_starts_an_exact_tracer(tracer, library):
    environment = {"HEAPDELTA": str(HEAPDELTA), "PYTHONPATH": str(library)}
    capture = tracer.run(DEBIAN, "-c", LEAK, options=["--sample", "128k"], env=environment)
    assert capture.stdout.startswith("64 bytes stay behind at each snapshot")


def test_process_that_is_not_traced_gets_no_answer(tracer, build, library):
    tracer.run_paused(build("tree.c"), "many", 1)
    script = "from heapdelta._channel import *; print({ask(each, {'topic': 'hello'}, 5) for each in addresses()})"
    assert subprocess.check_output([DEBIAN, "-c", script], cwd=library, text=True) == "{None}\n"
