"""Finds memory leaks in Python and the native code beneath it."""

# Reports leave out what is allocated in heapdelta/_*.py, so every module's name begins with an underscore.
from ._checker import MemoryChecker, no_leaks
from ._program import Error
from ._report import Frame, Group, Handle, Marker, Pool, Process, Report, Site, Span, Step, TestSpan, load
from ._tracer import mark

__all__ = [
    "Error",
    "Frame",
    "Group",
    "Handle",
    "Marker",
    "MemoryChecker",
    "Pool",
    "Process",
    "Report",
    "Site",
    "Span",
    "Step",
    "TestSpan",
    "load",
    "mark",
    "no_leaks",
]
