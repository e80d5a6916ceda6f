"""A report as typed objects. The fields are those of `heapdelta report --format json`, with `from_` for `from`.

Those that would flood a notebook's output are left out of the repr.
"""

from __future__ import annotations

import dataclasses
import functools
import json
import os
import subprocess
import typing
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Optional

from ._program import Error, complaint, program

# Python 3.9 cannot evaluate `X | None`, and the fields' types are read at run time.
# ruff: noqa: UP045


@dataclass(frozen=True)
class Frame:
    function: Optional[str]
    file: Optional[str]
    line: Optional[int]
    module: Optional[str]
    offset: Optional[int]
    language: str
    inlined: bool


@dataclass(frozen=True)
class Figures:
    delta_bytes: int
    kept_bytes: int
    error_bytes: Optional[int]
    kept_error_bytes: Optional[int]


@dataclass(frozen=True)
class Site(Figures):
    family: str
    delta_blocks: int
    kept_blocks: int
    truncated: bool
    frames: list[Frame] = field(repr=False)


@dataclass(frozen=True)
class Group(Figures):
    frame: Frame
    call: Optional[str]
    stacks: int


@dataclass(frozen=True)
class Span(Figures):
    from_: str
    to: str
    delta_blocks: int
    kept_blocks: int
    peak_bytes: Optional[int]
    groups: list[Group] = field(repr=False)
    sites: list[Site] = field(repr=False)


@dataclass(frozen=True)
class HandleSite:
    live: int
    made_by: str
    bytes: Optional[int]
    frames: list[Frame] = field(repr=False)


@dataclass(frozen=True)
class Handle:
    type: str
    created: int
    deleted: int
    live: int
    closed: int
    held: int
    misuses: int
    bytes: Optional[int]
    sites: list[HandleSite] = field(repr=False)


@dataclass(frozen=True)
class TestSpan(Span):
    __test__ = False  # so that pytest does not collect it

    id: str
    position: int
    first: bool
    partial: bool
    threads_left: int
    handles: list[Handle] = field(repr=False)


@dataclass(frozen=True)
class Marker:
    label: str
    source: str
    time_ns: int
    live_bytes: int
    rss_bytes: Optional[int]
    threads: Optional[int]


@dataclass(frozen=True)
class Pool:
    family: str
    instance: Optional[str]
    complete: bool
    delta_bytes: int
    kept_bytes: int
    peak_bytes: int


@dataclass(frozen=True)
class Step:
    time_ns: int
    family: str
    instance: Optional[str]
    delta_bytes: int
    live_bytes: int
    op: Optional[str]
    frame: Frame


@dataclass(frozen=True)
class Process:
    pid: int
    parent_pid: int
    command: list[str]
    window: Span
    markers: list[Marker] = field(repr=False)
    intervals: list[Span] = field(repr=False)
    tests: list[TestSpan] = field(repr=False)
    handles: list[Handle] = field(repr=False)
    pools: list[Pool] = field(repr=False)
    timeline: list[Step] = field(repr=False)


@dataclass(frozen=True)
class Notice:
    code: str
    message: str
    count: int


@dataclass(frozen=True)
class Report:
    complete: bool
    sample_bytes: int
    warnings: list[Notice]
    processes: list[Process]
    json: dict[str, Any] = field(repr=False)  # all of it, with the fields that have no attribute


_hints = functools.cache(typing.get_type_hints)


def _build(kind: Any, value: Any) -> Any:
    if typing.get_origin(kind) is list:
        return [_build(typing.get_args(kind)[0], each) for each in value or ()]
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        return kind(**{name: _build(hint, value.get(name.rstrip("_"))) for name, hint in _hints(kind).items()})
    return value


def load(
    capture: str | os.PathLike[str],
    *,
    from_: str | None = None,
    to: str | None = None,
    pid: int | None = None,
    family: str | None = None,
    top: int | None = None,
    options: Sequence[str] = (),
) -> Report:
    """The keywords are options of `heapdelta report`, and `options` has any others."""
    chosen = {"from": from_, "to": to, "pid": pid, "family": family, "top": top}
    words = [f"--{name}={value}" for name, value in chosen.items() if value is not None]
    command = [program(), "report", *words, *options, "--format=json", os.path.abspath(capture)]
    result = subprocess.run(command, capture_output=True, errors="replace", check=False)
    if result.returncode:
        raise Error(complaint(result.stderr))
    data = json.loads(result.stdout)
    report: Report = _build(Report, {**data, "json": data})
    return report
