"""What --heapdelta adds to a session. Each process that runs tests asks about itself, and the controller prints."""

from __future__ import annotations

import contextlib
import functools
import operator
from collections.abc import Generator
from typing import Any

import pytest
from _pytest.runner import runtestprotocol
from _pytest.terminal import TerminalReporter

from . import _limits, _tracer
from ._program import Error

WORST = 10
BY_KEPT = operator.itemgetter("kept")
LEAST_BYTES = 1024  # that make a test a suspect, or its repeats a leak


def _printable(text: str) -> str:
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


class Session:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.repeats: int = config.option.heapdelta_repeat
        self.address = b""
        self.has_leaked = False
        self.findings: dict[str, list[Any]] = {"tests": [], "doubts": []}

    def _tracing(self) -> contextlib.AbstractContextManager[bytes]:
        return _tracer.tracing(sudo=self.config.option.heapdelta_sudo, exact=False)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        """Finds a lack of rights before the tests are collected, and lets sudo ask for a password once."""
        if hasattr(self.config, "workerinput") or self.config.option.collectonly:
            return
        try:
            with self._tracing():
                pass
        except Error as error:
            raise pytest.UsageError(f"--heapdelta: {error}") from None

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, Any, None]:
        if self.config.pluginmanager.has_plugin("dsession") or self.config.option.collectonly:
            yield
            return
        with self._tracing() as self.address:
            window = _tracer.Window(self.address, "session")
            window.mark()
            outcome = yield
            tests = sorted(self._kept_by_tests(window), key=BY_KEPT)
            # Of a test that ran several times, the worst.
            self.findings["tests"] = list({test["id"]: test for test in tests if test["kept"] > 0}.values())
            if self.repeats and not outcome.excinfo:
                self._repeat_suspects(session)
        if hasattr(self.config, "workeroutput"):
            self.config.workeroutput["heapdelta"] = self.findings

    def _kept_by_tests(self, window: _tracer.Window) -> list[dict[str, Any]]:
        _tracer.collect()
        window.mark()
        answer = window.ask("tests")
        self.findings["doubts"] += answer["lines"]
        tests: list[dict[str, Any]] = answer.get("tests", [])
        return tests

    def _repeat_suspects(self, session: pytest.Session) -> None:
        items = {item.nodeid: item for item in session.items}
        suspects = [test for test in self.findings["tests"] if test["kept"] >= LEAST_BYTES and test["id"] in items]
        for test in sorted(suspects, key=BY_KEPT, reverse=True)[:WORST]:
            test["repeats"] = self._repeat(items[test["id"]])

    def _repeat(self, item: pytest.Item) -> str:
        window = _tracer.Window(self.address, "repeats")
        window.mark()
        for left in reversed(range(self.repeats)):
            _tracer.collect()
            # With its parent for the next test, the wider fixtures stay.
            reports = runtestprotocol(item, log=False, nextitem=item.parent if left else None)  # type: ignore[arg-type]
            if not left and any(report.failed for report in reports) and not self.has_leaked:
                return "a repeat failed, so nothing was learnt"
        kept = [test["kept"] for test in self._kept_by_tests(window)]
        if len(kept) != self.repeats:
            return "its repeats were not seen"
        if min(kept) >= LEAST_BYTES:
            return f"a leak: each repeat kept {min(kept):,} bytes or more"
        return f"a first use: a repeat kept {min(kept):,} bytes"

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, Any, None]:
        self.has_leaked = False
        if not self.address or not _limits.has_limits(item):
            yield
            return
        # An error from a hook's wrapper would not be the test's own, to xfail or to other plugins.
        vars(item)["runtest"] = functools.partial(_limits.run_within_limits, item, item.runtest, self.address)
        outcome = yield
        del vars(item)["runtest"]
        self.has_leaked = bool(outcome.excinfo) and _limits.is_leak(outcome.excinfo[1])

    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool | None:
        """A test that is over its limit_leaks runs again, and its last run is the one that is reported."""
        if not self.repeats or not item.get_closest_marker("limit_leaks"):
            return None
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        for _ in range(1 + self.repeats):
            self.has_leaked = False
            reports = runtestprotocol(item, log=False, nextitem=nextitem)
            if not self.has_leaked:
                break
        for report in reports:
            item.ihook.pytest_runtest_logreport(report=report)
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        lost = {"doubts": [f"the worker {node.gateway.id} ended before it had told of its tests"]}
        for name, more in getattr(node, "workeroutput", {}).get("heapdelta", lost).items():
            self.findings[name] += more

    def pytest_terminal_summary(self, terminalreporter: TerminalReporter) -> None:
        if self.config.option.collectonly:
            return
        terminalreporter.section("heapdelta: the tests that kept the most bytes")
        for doubt in sorted(set(self.findings["doubts"])):
            terminalreporter.line(_printable(f"This list is incomplete: {doubt}."), red=True)
        for test in sorted(self.findings["tests"], key=BY_KEPT, reverse=True)[:WORST]:
            error = f" (+/- {test['error']:,})" if test["error"] else ""
            first = " (the first, so it pays for start-up)" if test["first"] and "repeats" not in test else ""
            terminalreporter.line(_printable(f"{test['kept']:>14,}  {test['id']}{error}{first}"))
            for remark in filter(None, (test["where"] and f"under {test['where']}", test.get("repeats"))):
                terminalreporter.line(_printable(f"{'':18}{remark}"))
        if not self.findings["tests"]:
            terminalreporter.line("No test was seen to keep any.")
