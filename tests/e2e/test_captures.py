"""A capture may be old, damaged, or made by anyone."""

import os
import sqlite3
import struct

import pytest
from harness import Capture, assert_refused, heapdelta, released_capture

MANY = """CREATE TEMP TABLE many AS
    WITH RECURSIVE up(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up LIMIT 140000) SELECT n FROM up"""


@pytest.fixture
def capture(tmp_path):
    return released_capture(tmp_path, 4)


def test_this_releases_format_has_a_fixture_with_the_same_tables(tracer, tmp_path):
    format_ = int(heapdelta("--version").stdout.split()[-1].strip(")"))
    columns = (
        "SELECT m.name, c.name FROM sqlite_schema m, pragma_table_info(m.name) c WHERE m.type = 'table' ORDER BY 1"
    )
    fixture, fresh = released_capture(tmp_path, format_), tracer.run("true")
    assert [*sqlite3.connect(fixture.path).execute(columns)] == [*sqlite3.connect(fresh.path).execute(columns)]


def test_capture_of_format_1_opens_whole(tmp_path):
    report = released_capture(tmp_path, 1).report()
    assert report.labels == ["start", "first", "end"]
    assert [(span["delta_bytes"], span["kept_bytes"], span["peak_bytes"]) for span in report.intervals] == [
        (4396, 4296, 5000),
        (-100, 0, 0),
    ]
    assert [frame["function"] for frame in report.site_of(200)["frames"]] == ["grow", "main", "[truncated]"]
    assert (report.handles["TF_Graph"]["live"], list(report.warnings)) == (1, ["stack-cut"])


def test_capture_of_format_2_opens_whole(tmp_path):
    report = released_capture(tmp_path, 2).report()
    assert (report.complete, list(report.warnings), report.process_deltas) == (False, ["process-lost"], [200, 100])
    assert report.processes[0]["window"]["groups"][0]["frame"]["function"] == "JS:~leak a.js:1:1"
    assert [process["window"]["error_bytes"] for process in report.processes] == [529, 0]  # 196 * (0.98 + sqrt(2.96))


def test_capture_of_format_3_opens_whole(tmp_path):
    report = released_capture(tmp_path, 3).report()
    (test,) = report.process["tests"]
    assert (test["id"], test["kept_bytes"], test["threads_left"]) == ("t.py::test", 1_049_276, 1)
    assert [frame["function"] for frame in report.site_of(700)["frames"]] == ["fill", "test"]
    assert "despite --python-objects" in report.warnings["python-arenas"]["message"]


def test_capture_of_format_4_opens_whole(tmp_path):
    report = released_capture(tmp_path, 4).report("--family", "tensor:cpu")
    graphs, (misuse,) = report.handles["TF_Graph"], report.handles["TF_Graph"]["misuse_sites"]
    assert (report.window["kept_bytes"], report.window["peak_bytes"]) == (300, 800)
    assert [step["op"] for step in report.process["timeline"]] == ["weights", None, None]
    assert (graphs["created"], graphs["held"], report.handles["TF_Session"]["closed"]) == (2, 1, 1)
    assert [misuse[event]["frames"][0]["line"] for event in ("made", "deleted", "used")] == [10, 20, 30]


@pytest.mark.parametrize("contents", [b"", b"some text\r\n" * 100])
def test_file_that_is_no_capture(tmp_path, contents):
    (tmp_path / "file").write_bytes(contents)
    assert_refused(heapdelta("report", tmp_path / "file"), "not a capture")
    assert_refused(heapdelta("report", tmp_path), "not a capture")
    assert_refused(heapdelta("report", tmp_path / "missing"), "No such file")


@pytest.mark.parametrize(
    ("sql", "words"),
    [
        ("PRAGMA user_version = 99", "has format 99, and this heapdelta reads up to 4"),
        ("DELETE FROM capture", "damaged"),
        ("DELETE FROM markers", "damaged"),
        ("DELETE FROM frames", "damaged"),
        ("UPDATE stacks SET caller = id", "damaged"),
        ("UPDATE changes SET interval = 1000", "damaged"),
        ("UPDATE changes SET family = 'x'", "damaged"),
        ("UPDATE frames SET kind = 'x'", "damaged"),
        ("DROP TABLE warnings", "damaged"),
        ("INSERT INTO pools SELECT 1, 'pool' || n, 0 FROM many", "table pools"),
        (
            "INSERT INTO stacks SELECT n + last, n + last - 1, 1 FROM many, (SELECT max(id) last FROM stacks)",
            "table stacks",
        ),
        ("ALTER TABLE stacks ADD cost AS (length(zeroblob(1e9)))", "table stacks"),
        ("DROP TABLE pools; CREATE VIEW pools(process, family, lost) AS SELECT 1, 2, 3", "table pools"),
    ],
)
def test_capture_that_cannot_be_read_is_refused(capture, sql, words):
    with sqlite3.connect(capture.path) as database:
        database.execute(MANY)
        database.executescript(sql)
    assert_refused(heapdelta("report", capture.path), words)


def test_capture_that_was_cut_short(capture):
    capture.path.write_bytes(capture.path.read_bytes()[:10_000])
    assert_refused(heapdelta("report", capture.path), "copy it again")


def test_pipes_in_place_of_the_files_keep_nobody_waiting(capture, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    os.mkfifo(f"{capture.path}-journal")
    assert_refused(heapdelta("report", tmp_path / "pipe"), "not a capture")
    assert capture.report().complete


def test_journal_cannot_name_a_file_for_deletion(capture, tmp_path):
    """SQLite deletes the super-journal that a hot journal names."""
    victim, magic = tmp_path / "victim", bytes.fromhex("d9d505f920a163d7")
    victim.write_text("precious")
    header = magic + struct.pack(">5I", 0, 0, capture.path.stat().st_size // 4096, 512, 4096)
    trailer = bytes(victim) + struct.pack(">2I", len(bytes(victim)), sum(bytes(victim))) + magic
    with open(f"{capture.path}-journal", "wb") as journal:
        journal.write(header.ljust(1024, b"\0") + trailer)
    assert Capture(capture.path).report().complete
    assert victim.read_text() == "precious"
