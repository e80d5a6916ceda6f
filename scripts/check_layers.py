"""Fails if a file in user/ includes one from a layer that it may not know."""

import re
import sys
from pathlib import Path

# Each may include only those before it.
LAYERS = ["base", "model", "binary", "target", "pack", "store", "trace", "analysis", "report", "cli"]
# Reports need neither root nor the traced binaries.
FORBIDDEN = {layer: {"binary", "target", "pack", "trace"} for layer in ("store", "analysis", "report")}
OWNERS = {"bpf/": "trace", "skeleton.h": "trace", "sqlite3.h": "store", "elfutils/": "binary", "Zydis/": "binary"}


def fault(layer: str, included: str) -> str | None:
    other = included.partition("/")[0]
    if layer not in LAYERS:
        return f"{layer} is not among the layers"
    if other in LAYERS and (LAYERS.index(other) > LAYERS.index(layer) or other in FORBIDDEN.get(layer, ())):
        return f"{layer} may not include {other}"
    if ".." in included:
        return "a path starts at user/"
    owner = next((owner for start, owner in OWNERS.items() if included.startswith(start)), layer)
    return f"only {owner} may include {included}" if owner != layer else None


def faults(root: Path) -> list[str]:
    return [
        f"{path}:{number}: {found}"
        for path in sorted(root.rglob("*.[ch]"))
        for number, line in enumerate(path.read_text().splitlines(), 1)
        if (include := re.match(r'\s*#\s*include\s*["<](.*)[">]', line))
        and (found := fault(path.relative_to(root).parts[0], include[1]))
    ]


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]))) or None)
