"""The checker's report: one HTML file with a small graph for each stack and each type."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

WIDTH, HEIGHT, MARGIN = 320, 72, 6
STYLE = """
:root { color-scheme: light dark; font: 15px/1.4 system-ui, sans-serif }
body { max-width: 72rem; margin: 2rem auto; padding: 0 1rem }
section { display: grid; grid-template-columns: repeat(auto-fill, minmax(21rem, 1fr)); gap: 1rem; align-items: start }
figure { margin: 0; padding: .6rem; border: 1px solid #8886; border-radius: .4rem; overflow-wrap: anywhere }
pre { white-space: pre-wrap; overflow-wrap: anywhere; font-size: .8rem }
.verdict { padding: .6rem; border-left: .3rem solid #3a6; background: #8881 }
.verdict.bad { border-color: #d43 }
svg { display: block; width: 100% }
line { stroke: #8888 }
polyline { fill: none; stroke: #38c; stroke-width: 2 }
circle { fill: #38c }
"""


@dataclass
class Graph:
    name: str
    totals: Sequence[int]  # at each snapshot, from 0 at the first
    frames: Sequence[str] = ()


def _text(text: str) -> str:
    return escape("".join(each if each.isprintable() or each == "\n" else ascii(each)[1:-1] for each in text))


def _figure(graph: Graph, unit: str) -> str:
    low, high = min(graph.totals), max(graph.totals)
    across = (WIDTH - 2 * MARGIN) / max(len(graph.totals) - 1, 1)
    upward = (HEIGHT - 2 * MARGIN) / max(high - low, 1)
    points = [(MARGIN + i * across, MARGIN + (high - total) * upward) for i, total in enumerate(graph.totals)]
    path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    dots = "".join(
        f'<circle cx="{x:.1f}" cy="{y:.1f}" r="3"><title>snapshot {number}: {total:+,} {unit}</title></circle>'
        for number, ((x, y), total) in enumerate(zip(points, graph.totals), 1)
    )
    frames = _text("\n".join(graph.frames))
    summary = f"{graph.totals[-1]:+,} {unit}"
    return (
        f"<figure><figcaption><b>{summary}</b> {_text(graph.name)}</figcaption>"
        f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" role="img" aria-label="from {low:+,} to {high:+,} {unit}">'
        f'<line x2="{WIDTH}" y1="{points[0][1]:.1f}" y2="{points[0][1]:.1f}"/><polyline points="{path}"/>{dots}</svg>'
        + (f"<details><summary>Stack</summary><pre>{frames}</pre></details>" if frames else "")
        + "</figure>"
    )


def _section(title: str, graphs: Sequence[Graph] | None, unit: str) -> str:
    figures = "".join(_figure(graph, unit) for graph in graphs or ())
    nothing = "Not traced." if graphs is None else "Nothing changed."
    return f"<h2>{title}</h2>" + (f"<section>{figures}</section>" if figures else f"<p>{nothing}</p>")


def render(title: str, problem: str | None, stacks: Sequence[Graph] | None, types: Sequence[Graph]) -> str:
    verdict = _text(problem or "Nothing grows steadily.")
    return (
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{_text(title)}</title><style>{STYLE}</style>'
        f'<h1>{_text(title)}</h1><pre class="verdict{" bad" if problem else ""}">{verdict}</pre>'
        "<p>Each graph is the change since the first snapshot.</p>"
        f"{_section('Native stacks', stacks, 'bytes')}{_section('Python types', types, 'objects')}</html>\n"
    )
