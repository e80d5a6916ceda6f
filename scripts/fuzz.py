"""Runs the fuzzer on each parser, or on those named. `make fuzz` and `make fuzz-replay` call it.

A corpus is tests/fuzz/corpus/PARSER.txt, with one input in base64 on each line.
"""

import argparse
import base64
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CORPORA = Path(__file__).resolve().parent.parent / "tests" / "fuzz" / "corpus"
LARGEST_CORPUS = 24_000


def libfuzzer(program: Path, parser: str, *arguments: object) -> str:
    environment = {**os.environ, "FUZZ_PARSER": parser, "G_SLICE": "always-malloc", "G_DEBUG": "fatal-criticals"}
    command = [str(program), "-timeout=10", f"-artifact_prefix={program.parent}/{parser}-", *map(str, arguments)]
    result = subprocess.run(command, env=environment, stderr=subprocess.PIPE, errors="replace", check=False)
    if result.returncode:
        print(re.sub(r"(?m)^(#\d+\t.*|.* # Uses: \d+)\n", "", result.stderr)[-6000:], file=sys.stderr)
    return "" if result.returncode else result.stderr


def keep_new(program: Path, parser: str, old: Path, found: Path) -> None:
    """Adds the smallest inputs that reach new code, while there is room."""
    earlier = set(old.iterdir())
    libfuzzer(program, parser, "-set_cover_merge=1", "-use_counters=0", old, found)
    corpus = CORPORA / f"{parser}.txt"
    text = corpus.read_bytes()
    for each in sorted((path.read_bytes() for path in set(old.iterdir()) - earlier), key=len):
        text += base64.b64encode(each) + b"\n" if len(text) + len(each) < LARGEST_CORPUS else b""
    corpus.write_bytes(text)


def fuzz(options: argparse.Namespace, parser: str) -> bool:
    with tempfile.TemporaryDirectory() as old, tempfile.TemporaryDirectory() as found:
        for number, line in enumerate((CORPORA / f"{parser}.txt").read_bytes().split()):
            Path(old, str(number)).write_bytes(base64.b64decode(line))
        limit = f"-max_total_time={options.seconds}" if options.seconds else "-runs=0"
        done = re.search(r"#(\d+)\tDONE +cov: (\d+)", libfuzzer(options.program, parser, limit, found, old))
        if done and options.keep:
            keep_new(options.program, parser, Path(old), Path(found))
    print(f"{parser}: {int(done[1]):,} runs reached {done[2]} edges" if done else f"{parser}: FAILED", flush=True)
    return bool(done)


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("program", type=Path)
    arguments.add_argument("seconds", type=int, help="for each parser; 0 only replays its corpus")
    arguments.add_argument("parsers", nargs="*", default=sorted(path.stem for path in CORPORA.iterdir()))
    arguments.add_argument("--keep", action="store_true", help="add to the corpora")
    options = arguments.parse_args()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        sys.exit(not all(list(pool.map(lambda parser: fuzz(options, parser), options.parsers))))


if __name__ == "__main__":
    main()
