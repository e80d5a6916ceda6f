"""The files that declare pools and handles."""

import re

import pytest
from harness import FIXTURES, ROOT, assert_refused, heapdelta

PACK = (FIXTURES / "pool.pack").read_text()
POOL = "[pool p]\nallocate a size=arg1\nfree f\n"
HANDLE = "[handle h]\nmake m\nend e\n"


@pytest.fixture
def run(tracer, pools, tmp_path):
    def run(scenario, *packs, options=(), **more):
        paths = [tmp_path / f"{number}.pack" for number in range(len(packs))]
        for path, text in zip(paths, packs, strict=True):
            path.write_bytes(text.encode())
        options = ["--no-heap", *options, *(f"--probes={path}" for path in paths)]
        return tracer.run(pools, scenario, options=options, **more)

    return run


@pytest.mark.parametrize(
    "packs",
    [
        ["\ufeff" + PACK.replace("\n", " \t\r\n\r\n")],
        [PACK.replace("=arg", " = ARG").replace("[pool arena]", "[ Pool  ARENA ]  # ours").replace(">=", " >= ")],
        [PACK.replace("allocate arena_alloc ", "Allocate\tarena_alloc, ").replace("size=", "SIZE=").rstrip()],
        [PACK, PACK],
        ["files libpool_library.so\n" + PACK],
    ],
)
def test_pack_as_people_save_it(run, packs):
    report = run("each_role", *packs).scenario("--family", "arena")
    assert (report.window["delta_bytes"], report.warnings) == (1407, {})


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("allocate a size=arg1", 1, "belongs to no pool or handle"),
        ("[pools p]", 1, "write [pool NAME]"),
        ("[pool heap]", 1, "of its own"),
        ("\n# no free\n[pool p]\nallocate a size=arg1", 3, "p has no `free` line"),
        ("[handle h]\nend e", 1, "h has no `make` line"),
        (POOL + "alocate b size=arg1", 4, "no role 'alocate'"),
        (POOL + "make b", 4, "a pool has no role 'make'"),
        (POOL + "allocate b", 4, "needs size="),
        (POOL + "allocate size=arg1", 4, "names no function"),
        (POOL + "allocate b(size_t) size=arg1", 4, "not a function's name"),
        (POOL + "allocate b sise=arg1", 4, "no 'sise='"),
        (POOL + "allocate b size=", 4, "is no value"),
        (POOL + "allocate b size=1", 4, "'1' is no value"),
        (POOL + "allocate b size=arg0", 4, "no arg0"),
        (POOL + "allocate b size=arg13", 4, "no arg13"),
        (POOL + "allocate b size=arg1 size=arg2", 4, "twice"),
        (POOL + "allocate b size=arg1 when=result", 4, "no condition"),
        (POOL + "free b pointer=result", 4, "no result"),
        (POOL + "name b", 4, "either text= or number="),
        (POOL + "files libp.so", 4, "move it above"),
        (HANDLE + "make n holds=arg1", 4, "holds=TYPE(arg1)"),
        (HANDLE + "make n holds=g(arg1)", 4, "no [handle g]"),
        (HANDLE + "make n count=arg2", 4, "needs an array"),
        (HANDLE + "internal", 4, "no file is named"),
        (HANDLE + "use " + " ".join(f"f{n}" for n in range(5000)), 4, "more than 4096 functions"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_mistake_is_named_by_file_and_line(tmp_path, text, line, words):
    (tmp_path / "my.pack").write_text(text)
    assert_refused(heapdelta("run", "--probes", "my.pack", "true", cwd=tmp_path), f"my.pack:{line}: ", words)


def test_empty_or_missing_pack_is_refused(tmp_path):
    assert_refused(heapdelta("run", "--probes", "/dev/null", "true"), "declares nothing")
    assert_refused(heapdelta("run", "--probes", tmp_path / "none", "true"), "cannot read")


def test_capture_does_not_replace_the_pack(tmp_path):
    (tmp_path / "p").write_text(POOL)
    assert heapdelta("run", "--probes", "p", "-o", "p", "true", cwd=tmp_path).returncode == 125
    assert (tmp_path / "p").read_text() == POOL


def test_function_that_no_file_has_stops_a_gate(run):
    capture = run("tickets", PACK + "make Ticket_New\n", options=["--max-new-threads", 0], status=125)
    assert f"0.pack:{len(PACK.splitlines()) + 1}: no traced file has the function Ticket_New" in capture.stderr
    run("tickets", PACK + "make Ticket_New?\n", options=["--max-new-threads", 0])


def test_calls_from_internal_files_are_not_counted(run):
    assert "ticket" not in run("tickets", PACK + "internal pools\n").scenario().handles


def test_packs_in_the_manual_are_valid(tracer, tmp_path):
    blocks = re.findall(r"```ini\n(.*?)```", (ROOT / "docs" / "packs.md").read_text(), re.DOTALL)
    (tmp_path / "manual.pack").write_text("".join(blocks))
    assert "pack-unmatched" in tracer.run("true", options=["--probes", tmp_path / "manual.pack"]).report().warnings
