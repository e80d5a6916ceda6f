"""Counts the interpreter's objects by type. The loops are in C, since a large program has millions."""

from __future__ import annotations

import contextlib
import gc
import json
import sys
from collections import Counter
from collections.abc import Callable
from itertools import chain, compress, filterfalse, repeat
from types import FrameType
from typing import Any

# These live for ever, so they are counted whether or not anything refers to them.
SHARED = (*range(-5, 257), *map(chr, range(256)), "", b"", (), None, True, False)


class Censuses(list[str]):
    """Each is kept as one text, and this is passed over, so that no census counts an earlier one."""

    def settle(self) -> None:
        """Each collection untracks one more level of constant tuples, which would then seem to have gone."""
        for _ in range(0 if self else 10):
            before = len(gc.get_objects())
            gc.collect()
            if len(gc.get_objects()) >= before:
                break

    def take(self) -> None:
        _count(list)  # whatever counting caches must be there already
        self.append(json.dumps(_count(gc.get_objects)))

    def counts(self) -> list[Counter[str]]:
        return [Counter(json.loads(text)) for text in self]


def _name(kind: type) -> str:
    """Plain attribute access would run a metaclass's code, or finish a type and so make objects."""
    name: str = vars(type)["__qualname__"].__get__(kind)
    with contextlib.suppress(AttributeError):
        name = f"{vars(type)['__module__'].__get__(kind)}.{name}"
    return name.removeprefix("builtins.")


def _running_containers(passed_over: set[int]) -> list[Any]:
    """Untracked dicts and tuples in local variables, to which no object refers."""
    found = []
    stacks = sys._current_frames()
    while stacks:  # emptied, since this frame is among them, and a cycle would keep all objects alive
        frame: FrameType | None = stacks.popitem()[1]
        while frame:
            if frame.f_code.co_flags & 1 and frame.f_globals.get("__package__") != __package__:  # a function's
                variables = frame.f_locals
                found += [each for each in variables.values() if type(each) in (dict, tuple)]
                passed_over.add(id(variables))
                # Before 3.13 this is a copy, which would keep the values alive. Unless the function has it too.
                if type(variables) is dict and sys.getrefcount(variables) <= 3:
                    variables.clear()
            frame = frame.f_back
    return found


def _referents(objects: list[Any]) -> chain[Any]:
    """The collector is not shown keys that are strings."""
    dicts = compress(objects, map(issubclass, map(type, objects), repeat(dict)))
    return chain(gc.get_referents(*objects), chain.from_iterable(map(dict.keys, dicts)))


def _count(find_tracked: Callable[[], list[Any]]) -> dict[str, int]:
    passed_over: set[int] = set()
    roots = [*SHARED, *_running_containers(passed_over)]
    passed_over |= {id(roots), id(passed_over)}
    tracked = find_tracked()
    passed_over.update(id(each) for each in tracked if type(each) is Censuses or type(each) is FrameType)
    tracked = [each for each in tracked if id(each) not in passed_over]
    untracked: dict[int, Any] = {}
    reached = list(filterfalse(gc.is_tracked, chain(roots, _referents(tracked))))
    while reached:
        new = dict(zip(map(id, reached), reached))
        for known in new.keys() & untracked.keys() | new.keys() & passed_over:
            del new[known]
        untracked.update(new)
        reached = list(filterfalse(gc.is_tracked, _referents(list(new.values()))))

    # By id, since a class may have no hash.
    kinds = list(map(type, chain(tracked, untracked.values())))
    by_id = dict(zip(map(id, kinds), kinds))
    counts: Counter[str] = Counter()
    for key, count in Counter(map(id, kinds)).items():
        counts[_name(by_id[key])] += count
    return counts
