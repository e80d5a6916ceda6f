"""Has CPython take new small objects from malloc, where the tracer sees each at its own line.

Only the two functions that allocate are replaced. pymalloc's own free and realloc stay, and they already pass any
block from outside their arenas on to malloc's. So blocks of both kinds are safe, before and after.
"""

from __future__ import annotations

import ctypes
import functools

RAW, MEM, OBJ = range(3)


class Allocator(ctypes.Structure):
    _fields_ = tuple((name, ctypes.c_void_p) for name in ("context", "malloc", "calloc", "realloc", "free"))


def _get(domain: int) -> Allocator:
    allocator = Allocator()
    ctypes.pythonapi.PyMem_GetAllocator(domain, ctypes.byref(allocator))
    return allocator


def _is_plain_pymalloc() -> bool:
    """Not with debug hooks, tracemalloc or another allocator, whose free would not know malloc's blocks."""
    try:
        name = ctypes.pythonapi["_PyMem_GetCurrentAllocatorName"]
    except AttributeError:
        return False
    name.restype = ctypes.c_char_p
    return bool(name() == b"pymalloc")


@functools.cache
def _pair() -> tuple[Allocator, Allocator] | None:
    if not _is_plain_pymalloc():
        return None
    usual, raw = _get(OBJ), _get(RAW)
    return usual, Allocator(None, raw.malloc, raw.calloc, usual.realloc, usual.free)


def divert(wanted: bool) -> bool:
    """Returns whether they were diverted before. An allocator that someone else has installed is left alone."""
    pair = _pair()
    if not pair:
        return False
    was_diverted = bytes(_get(OBJ)) == bytes(pair[True])
    for domain in (MEM, OBJ):
        if bytes(_get(domain)) == bytes(pair[not wanted]):
            ctypes.pythonapi.PyMem_SetAllocator(domain, ctypes.byref(pair[wanted]))
    return was_diverted
