"""The plot of docs/performance.md: a line for each server, with its rate and its latency."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape

WIDTH = 880
TOP = 56
LINE_HEIGHT = 22
GROUP_GAP = 12
RATE_LEFT, RATE_WIDTH = 220, 275
LATENCY_LEFT, LATENCY_WIDTH = 580, 270
PERCENTILES = ["p50", "p99", "p99.9"]

# It has a background of its own, since the page's theme need not be the system's.
STYLE = """
svg { --page: #fff; --ink: #1f2328; --grid: #d8dee4; --ours: #0969da; --theirs: #818b98 }
@media (prefers-color-scheme: dark) {
  svg { --page: #0d1117; --ink: #e6edf3; --grid: #30363d; --ours: #58a6ff; --theirs: #8b949e }
}
text { font: 13px system-ui, sans-serif; fill: var(--ink); stroke: none }
.page { fill: var(--page) }
.grid { stroke: var(--grid) }
.theirs { fill: var(--theirs); stroke: var(--theirs) }
.ours { fill: var(--ours); stroke: var(--ours) }
.ours text, .heading { font-weight: 600 }
.hollow { fill: var(--page); stroke-width: 1.5 }
"""


@dataclass
class Line:
    name: str
    is_ours: bool
    rate: float
    milliseconds: Sequence[float]  # at each of PERCENTILES


@dataclass
class Scales:
    top_rate: float
    decades: range  # of milliseconds

    def rate(self, rate: float) -> float:
        return RATE_WIDTH * rate / self.top_rate

    def latency(self, milliseconds: float) -> float:
        share = (math.log10(milliseconds) - self.decades[0]) / (len(self.decades) - 1)
        return LATENCY_LEFT + LATENCY_WIDTH * share


def draw(groups: Sequence[Sequence[Line]], open_rate: int) -> str:
    lines = [line for group in groups for line in group]
    powers = [math.log10(value) for line in lines for value in line.milliseconds]
    decades = range(math.floor(min(powers)), math.floor(max(powers)) + 2)
    scales = Scales(max(line.rate for line in lines), decades)

    rows: list[str] = []
    y = TOP
    for group in groups:
        for line in sorted(group, key=lambda line: -line.rate):
            rows += _line(line, y + LINE_HEIGHT // 2, scales)
            y += LINE_HEIGHT
        y += GROUP_GAP
    size = f'width="{WIDTH}" height="{y + 20}"'
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {WIDTH} {y + 20}">',
        "<title>Calls a second and latency of hello, for Kaon and its peers</title>",
        f"<style>{STYLE}</style>",
        f'<rect class="page" {size} rx="6"/>',
        *_headings(open_rate),
        *_latency_axis(scales, y - GROUP_GAP),
        *rows,
        "</svg>\n",
    ]
    return "\n".join(parts)


def _text(x: float, y: float, words: str, attributes: str = "") -> str:
    """y is the middle of the letters."""
    return f'<text x="{x:.0f}" y="{y + 4:.0f}" {attributes}>{escape(words)}</text>'


def _mark(percentile: str, x: float, y: float) -> str:
    if percentile == "p99.9":
        return f'<path d="M{x:.1f} {y - 6}v12" stroke-width="2"/>'
    hollow = ' class="hollow"' if percentile == "p99" else ""
    return f'<circle cx="{x:.1f}" cy="{y}" r="4"{hollow}/>'


def _headings(open_rate: int) -> Iterator[str]:
    yield _text(RATE_LEFT, 18, "Calls a second", 'class="heading"')
    yield _text(RATE_LEFT, 38, "with 64 connections")
    yield _text(LATENCY_LEFT, 18, f"Latency at {open_rate:,} calls a second", 'class="heading"')
    for place, percentile in enumerate(PERCENTILES):
        x = LATENCY_LEFT + 5 + 60 * place
        yield f'<g class="theirs">{_mark(percentile, x, 38)}{_text(x + 10, 38, percentile)}</g>'


def _latency_axis(scales: Scales, bottom: int) -> Iterator[str]:
    for milliseconds in (10.0**decade for decade in scales.decades):
        x = scales.latency(milliseconds)
        yield f'<path class="grid" d="M{x:.1f} {TOP}V{bottom}"/>'
        label = f"{milliseconds:g} ms" if milliseconds < 1000 else f"{milliseconds / 1000:g} s"
        yield _text(x, bottom + 14, label, 'text-anchor="middle"')


def _line(line: Line, y: int, scales: Scales) -> Iterator[str]:
    length = scales.rate(line.rate)
    places = [scales.latency(value) for value in line.milliseconds]
    yield f'<g class="{"ours" if line.is_ours else "theirs"}">'
    yield _text(RATE_LEFT - 10, y, line.name, 'text-anchor="end"')
    yield f'<rect x="{RATE_LEFT}" y="{y - 7}" width="{length:.1f}" height="14"/>'
    yield _text(RATE_LEFT + length + 6, y, f"{round(line.rate, -2):,.0f}")
    yield f'<path d="M{places[0]:.1f} {y}H{places[-1]:.1f}"/>'
    yield from (_mark(name, x, y) for name, x in zip(PERCENTILES, places, strict=True))
    yield "</g>"
