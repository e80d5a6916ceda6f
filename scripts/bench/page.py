#!/usr/bin/env python3
"""Measures the HTML page of an exact trace of `import tensorflow`: its size, and how soon a browser has drawn it."""

import os
import re
import subprocess
import tempfile
import time
from pathlib import Path

from common import HEAPDELTA, TENSORFLOW, judge

BROWSER = ["chromium", "--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking"]


def seconds_to_draw(page: Path) -> tuple[float, str]:
    flags = [f"--user-data-dir={page.parent}/browser", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
    began = time.monotonic()
    drawn = subprocess.run([*BROWSER, *flags, "--dump-dom", page], capture_output=True, text=True, check=True).stdout
    return time.monotonic() - began, drawn


def main() -> None:
    with tempfile.TemporaryDirectory() as work:
        capture, page, blank = (Path(work) / name for name in ("capture.db", "page.html", "blank.html"))
        command: list[str | Path] = [TENSORFLOW / "bin" / "python", "-c", "import tensorflow"]
        subprocess.run([HEAPDELTA, "run", "-o", capture, "--", *command], capture_output=True, check=True)
        subprocess.run([HEAPDELTA, "report", "--format", "html", "-o", page, capture], check=True)
        blank.write_text("<p>")
        start_up = min(seconds_to_draw(blank)[0] for _ in range(3))
        turns = sorted(seconds_to_draw(page) for _ in range(3))
        assert re.search('<g [^>]*name="all"', turns[1][1]), "the flame graph was not drawn"
        judge("MB of page for `import tensorflow`", page.stat().st_size / 1e6, 5)
        judge("seconds until it is drawn, above a blank page", turns[1][0] - start_up, 2)


if __name__ == "__main__":
    main()
