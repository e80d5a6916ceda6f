"""MemoryChecker, and its form as a decorator."""

from __future__ import annotations

import contextlib
import functools
import inspect
import os
import re
import statistics
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, overload

from . import _page, _small_objects, _tracer
from ._census import Censuses
from ._program import Error

STEADY_SNAPSHOTS = 4  # with fewer, a first use would look like a leak
TYPES_SHOWN = 20


class MemoryChecker:
    """Compares snapshots of native allocations and of Python objects.

    `native=False` checks Python objects alone, and needs no rights. `sudo=True` gets them for a tracer that the checker
    has to start.
    """

    def __init__(self, *, native: bool = True, sudo: bool = False) -> None:
        self._native, self._sudo = native, sudo
        self._censuses = Censuses()
        self._exits: contextlib.ExitStack | None = None
        self._window: _tracer.Window | None = None
        self._answer: dict[str, Any] | None = None

    def __enter__(self) -> MemoryChecker:
        if self._exits:
            raise Error("this checker is in use: make another one for the inner block")
        self._censuses.clear()
        self._answer = None
        with contextlib.ExitStack() as exits:
            if self._native:
                address = exits.enter_context(_tracer.tracing(sudo=self._sudo, exact=True))
                self._window = _tracer.Window(address, "snapshot")
                exits.callback(_small_objects.divert, _small_objects.divert(True))
            self._exits = exits.pop_all()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        with self._exits or contextlib.ExitStack():
            try:
                if self._window and self._censuses and (kind is None or issubclass(kind, Exception)):
                    self._native_answer()
            finally:
                self._exits = self._window = None

    def record_snapshot(self) -> None:
        """Collects the garbage, and notes what is live."""
        if not self._exits:
            raise Error("record_snapshot() belongs inside `with MemoryChecker() as checker:`")
        self._answer = None
        # The census makes millions of small objects, and each would trap.
        was_diverted = self._native and _small_objects.divert(False)
        try:
            _tracer.collect()
            self._censuses.settle()
            if self._window:
                self._window.mark()
            self._censuses.take()
        finally:
            if was_diverted:
                _small_objects.divert(True)

    def assert_no_leak_if_all_possibly_except_one(self) -> None:
        """Fails if one stack, or one type, grows between all neighbouring snapshots but possibly one pair."""
        __tracebackhide__ = True
        problem = self._steady_growth()
        if problem:
            raise AssertionError(problem)

    def assert_no_new_python_objects(self, threshold: Mapping[str, int] | None = None) -> None:
        """Fails if the last snapshot has more objects of a type than the first, beyond what `threshold` allows."""
        __tracebackhide__ = True
        self._require(2)
        lines = []
        for graph in self._type_graphs():
            names = graph.name, f"builtins.{graph.name}", graph.name.rpartition(".")[2]
            allowed = next((threshold[name] for name in names if threshold and name in threshold), 0)
            if graph.totals[-1] > allowed:
                lines.append(f"{graph.totals[-1]:>14,}  {graph.name}" + (f" ({allowed:,} allowed)" if allowed else ""))
        if lines:
            raise AssertionError("\n".join(["New Python objects since the first snapshot:", *lines]))

    def report(self, folder: str | os.PathLike[str] | None = None) -> Path:
        """Writes a new HTML page, by default in the temporary folder, and returns its path."""
        self._require(1)
        try:
            problem = self._steady_growth()
        except Error as doubt:
            problem = str(doubt)
        stacks = [_page.Graph(**each) for each in self._native_answer().get("graphs", ())] if self._native else None
        test = os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" (")[0]
        name = re.sub(r"[^\w-]+", "_", test.rpartition("/")[2] if "[" not in test else test, flags=re.ASCII)[-150:]
        if folder:
            os.makedirs(folder, exist_ok=True)
        descriptor, path = tempfile.mkstemp(".html", f"heapdelta-{name or 'checker'}-", folder and os.fspath(folder))
        with open(descriptor, "w", encoding="utf-8") as page:
            page.write(_page.render(test or "MemoryChecker", problem, stacks, self._type_graphs()))
        return Path(path)

    def _require(self, snapshots: int) -> None:
        if len(self._censuses) < snapshots:
            raise Error(f"this takes {snapshots} snapshots, and has {len(self._censuses)}: call record_snapshot() more")

    def _native_answer(self) -> dict[str, Any]:
        if not self._answer and self._window:
            self._answer = self._window.ask("steady")
        return self._answer or {"status": 125, "lines": ["the block was interrupted"]}

    def _type_graphs(self) -> list[_page.Graph]:
        """Of those that changed, with the most growth first."""
        counts = self._censuses.counts()
        names = sorted({name for census in counts for name in census})
        graphs = (_page.Graph(name, [census[name] - counts[0][name] for census in counts]) for name in names)
        return sorted((graph for graph in graphs if any(graph.totals)), key=lambda graph: -graph.totals[-1])

    def _growing_types(self) -> list[str]:
        lines = []
        for graph in self._type_graphs():
            steps = [after - before for before, after in zip(graph.totals, graph.totals[1:])]
            if graph.totals[-1] > 0 and sum(step <= 0 for step in steps) <= 1:
                each = " ".join(f"{step:+,}" for step in steps[:10]) + (" ..." if steps[10:] else "")
                lines.append(f"{statistics.median_high(steps):>14,}  {graph.name} ({each})")
        return lines[:TYPES_SHOWN] + ([f"and {len(lines) - TYPES_SHOWN} more types"] if lines[TYPES_SHOWN:] else [])

    def _steady_growth(self) -> str | None:
        """A leak that one half has found stands, whatever the other could not see."""
        self._require(STEADY_SNAPSHOTS)
        types = self._growing_types()
        parts = ["Python objects that stay behind at each snapshot:", *types] if types else []
        answer = self._native_answer() if self._native else {"status": 0}
        if answer["status"] == _tracer.BROKEN or not types:
            evidence = _tracer.evidence(answer)
            if evidence is not None:
                parts[:0] = f"{answer['amount']} {_tracer.unit(answer)} stay behind at each snapshot:", evidence
        return "\n".join(parts) or None


def call_yours(function: Callable[..., object], *arguments: object, **keywords: object) -> None:
    """Reports know this name: what is allocated beneath it is the user's, also by a function that is not Python."""
    function(*arguments, **keywords)


Test = Callable[..., Any]


@overload
def no_leaks(function: Test, /) -> Test: ...
@overload
def no_leaks(
    *, repeat: int = 10, warmup: int = 2, native: bool = True, sudo: bool = False
) -> Callable[[Test], Test]: ...
def no_leaks(
    function: Test | None = None, /, *, repeat: int = 10, warmup: int = 2, native: bool = True, sudo: bool = False
) -> Test:
    """Makes a function run `warmup` times, then `repeat` times under a checker, and fail if those leak."""
    if repeat < STEADY_SNAPSHOTS - 1:
        raise ValueError(f"repeat={repeat} cannot tell a leak from a first use: give {STEADY_SNAPSHOTS - 1} or more")
    if function is None:
        return functools.partial(no_leaks, repeat=repeat, warmup=warmup, native=native, sudo=sudo)
    if any(
        is_(function) for is_ in (inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction)
    ):
        raise TypeError("calling a coroutine or a generator does not run it: decorate a plain function that does")

    yours = function

    @functools.wraps(function)
    def repeated(*arguments: object, **keywords: object) -> None:
        __tracebackhide__ = True
        for _ in range(warmup):
            call_yours(yours, *arguments, **keywords)
        with MemoryChecker(native=native, sudo=sudo) as checker:
            checker.record_snapshot()
            for _ in range(repeat):
                call_yours(yours, *arguments, **keywords)
                checker.record_snapshot()
        checker.assert_no_leak_if_all_possibly_except_one()

    return repeated
