"""The heapdelta program, which does all the tracing and analysis."""

import os
import shutil


class Error(RuntimeError):
    """heapdelta could not do its job, or saw too little to pass a check. The message has the remedy."""


def program() -> str:
    name = os.environ.get("HEAPDELTA") or "heapdelta"
    path = shutil.which(name)
    if not path:
        raise Error(f"the program {name} was not found: put heapdelta on PATH, or set HEAPDELTA to its path")
    return path


def complaint(stderr: str) -> str:
    """The program's last sentence."""
    return (stderr.strip().splitlines() or ["heapdelta ended without a word"])[-1].removeprefix("heapdelta: ")
