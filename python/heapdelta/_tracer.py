"""The tracer of this process: the `heapdelta run` that it is under, or one that it starts for itself."""

from __future__ import annotations

import contextlib
import gc
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from typing import Any

from . import _channel
from ._program import Error, complaint, program

GREETING_S, ANSWER_S, ENDING_S = 5, 600, 60
BROKEN = 23


def mark(label: str) -> None:
    """Places a marker. It does nothing while no tracer counts this process."""
    os.putenv("HEAPDELTA_MARK", label)


def collect() -> None:
    """Frees the garbage, what only its finalisers let go of, and what the interpreter keeps for speed."""
    (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
    for _ in range(10):
        if not gc.collect():
            break


class Window:
    """The part of the record between the first and the last of one label's markers."""

    def __init__(self, address: bytes, name: str) -> None:
        self._address = address
        self._label = f"{name} {os.urandom(4).hex()}"
        self._markers = 0

    def mark(self) -> None:
        self._markers += 1
        mark(self._label)

    def ask(self, topic: str, limit: int = 0) -> dict[str, Any]:
        question = {"topic": topic, "label": self._label, "markers": self._markers, "limit": limit}
        answer = _channel.ask(self._address, question, ANSWER_S)
        return answer or {"status": 125, "lines": ["the tracer has ended, or does not answer"]}


def evidence(answer: dict[str, Any]) -> str | None:
    """What broke the rule, or None if it passed."""
    if answer["status"] not in (0, BROKEN):
        raise Error("too little was seen to pass: " + "; ".join(answer["lines"]))
    return "\n".join(answer["lines"]) if answer["status"] else None


def unit(answer: dict[str, Any]) -> str:
    return f"bytes of the pool {answer['family']}" if answer["family"] else "bytes"


def _greet(capture: str = "") -> Iterator[tuple[bytes, dict[str, Any]]]:
    for address in _channel.addresses():
        answer = _channel.ask(address, {"topic": "hello", "capture": capture}, GREETING_S)
        if answer:
            yield address, answer


def _wait_until_ready(process: subprocess.Popen[str], sudo: bool) -> None:
    said = ""
    for line in process.stderr or ():
        if line == "heapdelta: ready\n":
            return
        said += line
    remedy = "" if sudo else "; from Python, pass sudo=True or --heapdelta-sudo, or start under `heapdelta run --sudo`"
    raise Error(f"cannot trace this process: {complaint(said)}{remedy}. native=False needs no rights")


def _end(process: subprocess.Popen[str], address: bytes | None, capture: str) -> None:
    # One that sudo raised may not take a signal from here.
    if not (address and _channel.ask(address, {"topic": "stop", "capture": capture}, GREETING_S)):
        with contextlib.suppress(PermissionError):
            process.terminate()
    try:
        process.communicate(timeout=ENDING_S)
    except subprocess.TimeoutExpired:
        process.kill()
        process.communicate()


@contextlib.contextmanager
def tracing(*, sudo: bool, exact: bool) -> Iterator[bytes]:
    """Gives the tracer's address. With `exact`, a run that samples will not do."""
    for found, answer in _greet():
        if answer["lasting"] and answer["heap"] and not (exact and answer["sample_bytes"]):
            yield found
            return
    with tempfile.TemporaryDirectory(prefix="heapdelta-") as folder:
        capture, address = os.path.join(folder, "capture.db"), None
        command = [program(), "attach", "--no-children", *(["--sudo"] if sudo else []), "-o", capture, str(os.getpid())]
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, errors="replace"
        )
        try:
            _wait_until_ready(process, sudo)
            address = next((found for found, answer in _greet(capture) if answer["yours"]), None)
            if not address:
                raise Error(f"{command[0]} does not answer the Python package: upgrade it")
            yield address
        finally:
            _end(process, address, capture)
