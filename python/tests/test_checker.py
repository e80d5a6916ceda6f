"""Runs in each supported Python, against the installed wheel. tests/e2e/test_package.py starts it."""

import ctypes
import functools
import gc
import inspect
import os
import subprocess
import sys
import weakref
from pathlib import Path

import pytest

import heapdelta

malloc = ctypes.CDLL(None).malloc


class Thing:
    pass


def check(step, rounds=10, **options):
    with heapdelta.MemoryChecker(**options) as checker:
        for number in range(rounds):
            step(number)
            checker.record_snapshot()
    return checker


def failure(assertion, *arguments):
    with pytest.raises(AssertionError) as caught:
        assertion(*arguments)
    return " ".join(str(caught.value).split())


def children():
    return Path(f"/proc/self/task/{os.getpid()}/children").read_text()


@pytest.mark.parametrize("native", [True, False])
def test_empty_loop_passes_both(native):
    with heapdelta.MemoryChecker(native=native) as checker:
        for _ in range(10):
            checker.record_snapshot()
        checker.assert_no_leak_if_all_possibly_except_one()
    checker.assert_no_leak_if_all_possibly_except_one()
    checker.assert_no_new_python_objects()
    assert checker.report().read_text().count("<figure>") == 0


def test_64_bytes_a_round_are_caught_and_one_large_block_is_not():
    line = inspect.currentframe().f_lineno + 1
    checker = check(lambda number: (malloc(64), number == 4 and malloc(1 << 20), heapdelta.mark("mine")))
    message = failure(checker.assert_no_leak_if_all_possibly_except_one)
    assert message.startswith("64 bytes stay behind at each snapshot: 64 ")
    assert f"(test_checker.py:{line})" in message
    checker.assert_no_new_python_objects()
    check(lambda number: number == 4 and malloc(1 << 20)).assert_no_leak_if_all_possibly_except_one()


def test_small_object_is_caught_by_both_halves():
    kept = [None] * 10
    line = inspect.currentframe().f_lineno + 1
    checker = check(lambda number: kept.__setitem__(number, Thing()))
    message = failure(checker.assert_no_leak_if_all_possibly_except_one)
    assert f"(test_checker.py:{line})" in message
    assert f"1 {__name__}.Thing (+1 +1 " in message


@pytest.mark.parametrize(("idle", "leaks"), [({5}, True), ({2, 5}, False)])
def test_type_may_rest_once(idle, leaks):
    kept = []
    checker = check(lambda number: number in idle or kept.append(Thing()), native=False)
    if leaks:
        assert "Thing" in failure(checker.assert_no_leak_if_all_possibly_except_one)
    else:
        checker.assert_no_leak_if_all_possibly_except_one()


def test_untracked_objects_count_through_those_that_hold_them():
    kept = {}
    with heapdelta.MemoryChecker(native=False) as checker:
        for number in range(4):
            kept[f"key {number}"] = (number + 0.5, bytes(number + 2))
            checker.record_snapshot()
    message = failure(checker.assert_no_new_python_objects)
    assert message.endswith(": 3 bytes 3 float 3 str 3 tuple")
    assert "3 float (2 allowed)" in failure(checker.assert_no_new_python_objects, {"float": 2})
    checker.assert_no_new_python_objects(threshold={"bytes": 3, "builtins.float": 3, "str": 3, "tuple": 4})


def test_garbage_is_collected_and_no_local_is_kept_alive():
    def make_cycle(_):
        thing = Thing()
        thing.itself = thing

    gc.disable()
    try:
        check(make_cycle, native=False).assert_no_new_python_objects()
    finally:
        gc.enable()
    thing = Thing()
    reference = weakref.ref(thing)
    check(lambda _: None, 1, native=False)
    del thing
    assert reference() is None


def test_too_few_snapshots_pass_nothing():
    with pytest.raises(heapdelta.Error, match="takes 4 snapshots, and has 3"):
        check(lambda _: None, 3, native=False).assert_no_leak_if_all_possibly_except_one()
    with pytest.raises(heapdelta.Error, match="belongs inside"):
        heapdelta.MemoryChecker().record_snapshot()


def test_exception_ends_the_tracer_and_restores_the_allocator():
    with pytest.raises(ZeroDivisionError):
        check(lambda number: 1 / (number - 2))
    before = sys.getallocatedblocks()
    things = [Thing() for _ in range(1000)]
    assert (children(), sys.getallocatedblocks() >= before + len(things) / 2) == ("", True)


def test_tracer_that_dies_passes_nothing():
    checker = check(lambda number: number == 5 and os.kill(int(children()), 9))
    with pytest.raises(heapdelta.Error, match="tracer has ended"):
        checker.assert_no_leak_if_all_possibly_except_one()


@pytest.mark.parametrize("label", ["<b>\x1b"])
def test_report_graphs_each_stack_and_type(tmp_path, label):
    kept, kind = [], type("<script>", (), {})
    path = check(lambda _: (malloc(1000), kept.append(kind())), 5).report(tmp_path)
    page = path.read_text()
    assert (path.parent, "test_report_graphs_each_stack_and_type" in path.name) == (tmp_path, True)
    assert "<b>+4,000 bytes</b> heap: " in page
    assert "<title>snapshot 3: +2,000 bytes</title>" in page
    assert f"<b>+4 objects</b> {__name__}.&lt;script&gt;" in page
    assert "<script" not in page


def test_decorator_repeats_and_asserts():
    calls = iter(range(100))
    heapdelta.no_leaks(repeat=4, warmup=1, native=False)(lambda: next(calls))()
    assert next(calls) == 5
    assert failure(heapdelta.no_leaks(functools.partial(malloc, 48))).startswith("48 bytes")


def test_missing_program_is_named(monkeypatch):
    monkeypatch.setenv("HEAPDELTA", "nowhere")
    with pytest.raises(heapdelta.Error, match="put heapdelta on PATH"):
        check(lambda _: None)


def test_load_gives_typed_objects(tmp_path):
    script = "import ctypes, heapdelta as h; m = ctypes.CDLL(None).malloc; h.mark('-a'); m(5000); h.mark('b')"
    capture = tmp_path / "capture.db"
    command = os.environ["HEAPDELTA"], "run", "--sample", "4k", "-o", capture, sys.executable, "-c", script
    subprocess.run(command, check=True)
    (process,) = heapdelta.load(capture, from_="-a", to="b").processes
    site = process.window.sites[0]
    assert (process.window.from_, site.kept_bytes, isinstance(site.frames[0], heapdelta.Frame)) == ("-a", 5000, True)
    with pytest.raises(heapdelta.Error, match="no marker 'c'"):
        heapdelta.load(capture, to="c")
