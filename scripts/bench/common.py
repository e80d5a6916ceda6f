"""Starts the processes that a benchmark measures, and reads what they use."""

import contextlib
import json
import os
import statistics
import subprocess
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
HEAPDELTA = str(Path(os.environ.get("HEAPDELTA", ROOT / "build" / "heapdelta")).resolve())
BUILD = Path(HEAPDELTA).parent
TENSORFLOW = Path(os.environ.get("TENSORFLOW", BUILD / "tensorflow")).resolve()
READY = "heapdelta: ready"
# TensorFlow turns oneDNN on for some processors, which changes how it allocates.
os.environ |= {"TF_CPP_MIN_LOG_LEVEL": "2", "TF_ENABLE_ONEDNN_OPTS": "0"}


def line_with(process: subprocess.Popen[str], words: str) -> str:
    assert process.stdout
    said = []
    for line in process.stdout:
        if words in line:
            return line
        said.append(line)
    raise SystemExit(f"{process.args!r} ended before it said {words!r}:\n{''.join(said[-20:])}")


def start(stack: contextlib.ExitStack, command: list[str], environment: dict[str, str]) -> subprocess.Popen[str]:
    """Its two outputs are one pipe. It is killed when the stack closes, if it is still there."""
    process = subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=os.environ | environment,
    )
    stack.enter_context(process)
    stack.callback(process.kill)
    return process


def ask(workload: subprocess.Popen[str], request: object) -> float:
    """Returns the CPU seconds that the workload took for it."""
    assert workload.stdin
    print(request, file=workload.stdin, flush=True)
    return float(line_with(workload, "loop_cpu_s=").partition("=")[2])


def family(pid: int) -> list[int]:
    children = [
        int(child) for file in Path(f"/proc/{pid}/task").glob("*/children") for child in file.read_text().split()
    ]
    return [pid, *(descendant for child in children for descendant in family(child))]


def cpu_seconds(pid: int) -> float:
    return sum(int(file.read_text().split()[0]) for file in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def figure_in(file: Path, key: str) -> int:
    with contextlib.suppress(FileNotFoundError):
        return next((int(line.split()[1]) for line in file.read_text().splitlines() if line.startswith(key)), 0)
    return 0


def kernel_bytes(pid: int) -> int:
    """Of its BPF maps and programs, as the kernel reckons them."""
    return sum(figure_in(info, "memlock:") for info in Path(f"/proc/{pid}/fdinfo").iterdir())


def memory_bytes(pid: int) -> int:
    """Its anonymous resident memory, and the kernel's for it."""
    return figure_in(Path(f"/proc/{pid}/status"), "RssAnon:") * 1024 + kernel_bytes(pid)


def whole_report(capture: Path) -> dict[str, Any]:
    report: dict[str, Any] = json.loads(subprocess.check_output([HEAPDELTA, "report", "--format", "json", capture]))
    if not report["complete"]:
        raise SystemExit(f"heapdelta did not do the whole job: {report['warnings']}")
    return report


def spread(values: list[float], style: str) -> str:
    """The median, and the quartiles."""
    low, middle, high = statistics.quantiles(values, n=4, method="inclusive")
    return f"{middle:{style}} ({low:{style}} to {high:{style}})"


def judge(what: str, value: float, target: float, style: str = ".2f") -> None:
    print(f"  {what}: {value:{style}}; at most {target:g} is {'met' if value <= target else 'MISSED'}", flush=True)
