"""Builds the fixtures, and runs heapdelta on them."""

import contextlib
import hashlib
import itertools
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import FIXTURES, HEAPDELTA, ROOT, Tracer, require_root
from nobody import NOBODY


def pytest_configure():
    # Under sudo, heapdelta would run the fixtures as a user who cannot read them.
    for name in ("SUDO_UID", "SUDO_GID", "SUDO_USER"):
        os.environ.pop(name, None)
    # By default it goes by the processor, and with it large tensors come from a pool, not from malloc.
    os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
    # A shell has its background jobs ignore it, and every traced command would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """build("heap.c", "-static") compiles a fixture, once for each set of flags. A guest reuses its host's."""
    directory = Path(os.environ.get("HEAPDELTA_FIXTURES") or tmp_path_factory.mktemp("fixtures"))

    def compile_(source, *flags, compiler=None):
        source = FIXTURES / source
        flags = [str(flag) for flag in flags]
        folder = directory / hashlib.sha1(repr((source, flags, compiler)).encode()).hexdigest()[:8]
        output = folder / (f"lib{source.stem}.so" if "-shared" in flags else source.stem)
        if not output.exists():
            folder.mkdir(exist_ok=True)
            draft = folder / str(os.getpid())
            compiler = compiler or ("g++" if source.suffix == ".cc" else "gcc")
            usual = ["-O2", "-g", "-fomit-frame-pointer", "-D_GNU_SOURCE", "-pthread", "-Wall", "-Werror"]
            subprocess.run([compiler, *usual, f"-I{ROOT}/include", source, *flags, "-o", draft], check=True)
            with contextlib.suppress(FileExistsError):  # another worker was quicker, and may be running it
                os.link(draft, output)
            draft.unlink()
        return output

    return compile_


@pytest.fixture
def tracer(request, tmp_path):
    if request.node.get_closest_marker("guest") and not os.environ.get("HEAPDELTA_GUEST"):
        pytest.fail("this probes every process on the machine: run scripts/test-kernels")
    require_root()
    # Clearing the default table would be a quarter of the time of the small tests.
    with Tracer(tmp_path, ["--max-blocks", "512k"] if request.path.parent.name == "e2e" else []) as tracer:
        yield tracer


@pytest.fixture(scope="module")
def module_tracer(tmp_path_factory):
    """For one capture that several tests read."""
    require_root()
    with Tracer(tmp_path_factory.mktemp("module")) as tracer:
        yield tracer


@pytest.fixture
def pools(build):
    return build("pools.cc", "-Wl,--no-as-needed", build("pool_library.cc", "-shared", "-fPIC"))


@pytest.fixture
def gate(tracer, build):
    """gate("rounds", 64, 64) runs a scenario of gate.c, each time into a new capture."""
    numbers = itertools.count(1)

    def run(*arguments, flags=(), **more):
        tracer.capture = tracer.directory / f"run-{next(numbers)}.db"
        return tracer.run(build("gate.c", *flags), *arguments, **more)

    return run


@pytest.fixture
def trace(tracer, build):
    """trace("heap.c", "reallocs") runs a scenario, and gives its window from `begin` to `finish`."""

    def run(source, *arguments, flags=(), options=()):
        return tracer.run(build(source, *flags), *arguments, options=options).scenario()

    return run


@pytest.fixture
def home(tracer, build):
    """A folder of nobody's, with heapdelta, and with a fixture in a bin/ that only the caller's PATH has."""
    home = Path(tracer.enter_context(tempfile.TemporaryDirectory()))
    (home / "bin").mkdir()
    (home / "sudoers.d").mkdir()
    (home / "sudoers.d" / "test").write_text("Defaults !fqdn\nnobody ALL=(ALL) NOPASSWD: ALL\n")
    shutil.copy(HEAPDELTA, home)
    shutil.copy(build("heap.c"), home / "bin" / "fixture")
    shutil.copy(build("markers.c"), home / "bin")
    shutil.chown(home, NOBODY.pw_uid, NOBODY.pw_gid)
    return home
