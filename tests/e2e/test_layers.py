"""The check that `make lint` runs on user/."""

import subprocess
import sys

from harness import ROOT


def test_layers_are_checked(tmp_path):
    for name, included in {"model/a.c": "store/b.h", "report/c.h": "trace/d.h", "cli/e.c": "bpf/bpf.h"}.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(f'#include "base/text.h"\n#include "{included}"\n')
    result = subprocess.run(
        [sys.executable, ROOT / "scripts/check_layers.py", tmp_path], capture_output=True, text=True
    )
    assert [line.rpartition(":2: ")[2] for line in result.stderr.splitlines()] == [
        "only trace may include bpf/bpf.h",
        "model may not include store",
        "report may not include trace",
    ]
