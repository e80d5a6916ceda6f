"""The markers limit_leaks and limit_memory."""

from __future__ import annotations

import re
from collections.abc import Callable

import pytest

from . import _tracer
from ._checker import call_yours
from ._program import Error

# The marker, the tracer's topic, pytest-memray's keyword, and the words for a failure.
LIMITS = (("limit_leaks", "leak", "location_limit", "kept"), ("limit_memory", "peak", "memory_limit", "peaked at"))
SIZE = re.compile(r"\s*\+?(\d+\.?\d*|\.\d+)\s*(?:([kmgtp])i?)?b?\s*", re.IGNORECASE | re.ASCII)
LARGEST = 2**62


def _bytes(marker: pytest.Mark, keyword: str) -> int:
    """As in pytest-memray, MB is 1,024 KB."""
    size = marker.args[0] if marker.args else marker.kwargs.get(keyword, "")
    match = SIZE.fullmatch(str(size))
    if not match:
        pytest.fail(f'{marker.name}: {size!r} is not a size: give one such as "1.5 MB"', pytrace=False)
    return int(min(float(match[1]) * 1024 ** " kmgtp".index((match[2] or " ").lower()), LARGEST))


def is_leak(error: BaseException) -> bool:
    return isinstance(error, pytest.fail.Exception) and str(error).startswith("limit_leaks: the test kept")


def has_limits(item: pytest.Item) -> bool:
    return any(item.get_closest_marker(name) for name, *_ in LIMITS)


def run_within_limits(item: pytest.Item, run: Callable[[], None], address: bytes) -> None:
    limits = [
        (name, topic, verb, _bytes(marker, keyword))
        for name, topic, keyword, verb in LIMITS
        if (marker := item.get_closest_marker(name))
    ]
    window = _tracer.Window(address, "limit")
    _tracer.collect()
    window.mark()
    call_yours(run)
    _tracer.collect()
    window.mark()

    for name, topic, verb, limit in reversed(limits):  # a repeat may excuse a leak, and never a peak
        answer = window.ask(topic, limit)
        try:
            evidence = _tracer.evidence(answer)
        except Error as doubt:
            raise pytest.fail.Exception(f"{name}: {doubt}", pytrace=False) from None
        if evidence is not None:
            sentence = f"{name}: the test {verb} {answer['amount']} {_tracer.unit(answer)}, over its limit of {limit:,}"
            pytest.fail(f"{sentence}\n{evidence}", pytrace=False)
