import os
import re
import shutil
import tempfile

import pytest
from harness import HEAPDELTA, Capture, heapdelta

NOBODY = "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"


def lines_of(result):
    return [re.split(r"  +", line, maxsplit=2) for line in result.stdout.splitlines()]


@pytest.fixture
def public(tracer):
    """A folder that anyone may use, with heapdelta in it."""
    folder = tracer.enter_context(tempfile.TemporaryDirectory())
    os.chmod(folder, 0o777)
    shutil.copy(HEAPDELTA, f"{folder}/heapdelta")
    return folder


@pytest.mark.kernel
def test_capabilities_that_it_names_are_enough(tracer, build, public):
    result = heapdelta("doctor")
    assert result.returncode == 0, result.stdout
    names = re.findall(r"--cap-add (\w+)", result.stdout)
    assert names == re.findall(r"CAP_(\w+)", result.stdout)
    granted = ",".join(f"+{name.lower()}" for name in names)
    rights = *NOBODY, f"--inh-caps={granted}", f"--ambient-caps={granted}"
    target = tracer.start_paused(build("markers.c"), "serving")
    attached = tracer.spawn(*rights, f"{public}/heapdelta", "attach", "-o", f"{public}/c.db", target.pid)
    assert attached.stderr.readline() == "heapdelta: ready\n"
    target.communicate("..")
    attached.communicate()
    assert Capture(f"{public}/c.db").report().delta_under("leak") == 128


def test_without_rights_it_gives_the_remedy_and_still_reads_its_users_process(tracer, public):
    target = tracer.start_paused(*NOBODY, "sh", "-c", "echo paused; read x")
    doctor = tracer.spawn(*NOBODY, f"{public}/heapdelta", "doctor", "--pid", target.pid)
    output = doctor.communicate()[0]
    assert doctor.returncode == 125
    assert re.search(r"^FAIL  tracing .*--sudo", output, re.MULTILINE)
    assert re.search(r"^note  rights .*CAP_BPF", output, re.MULTILINE)
    assert re.search(r"^ok    allocator +glibc", output, re.MULTILINE)


def test_process(tracer, build):
    command = build("lives.c"), "execs_under_seccomp", build("markers.c"), "serving"
    target = tracer.start_paused(*command, env={"LD_PRELOAD": "libjemalloc.so.2"})
    result = heapdelta("doctor", "--pid", target.pid)
    lines = lines_of(result)
    assert result.returncode == 0
    assert {text.split(",")[0] for _, subject, text in lines if subject == "allocator"} == {"glibc", "jemalloc"}
    assert ["ok", "symbols", "the program has names and lines"] in lines
    assert [text.startswith("it has a filter") for _, subject, text in lines if subject == "seccomp"] == [True]


def test_stripped_static_process(tracer, build):
    result = heapdelta("doctor", "--pid", tracer.start_paused(build("markers.c", "-static", "-s"), "serving").pid)
    assert result.returncode == 125
    assert [line[:2] for line in lines_of(result) if line[0] == "FAIL"] == [["FAIL", "allocator"]]
    assert "only exported names" in result.stdout
