"""Draws the ratios as an SVG, on a logarithmic axis."""

from __future__ import annotations

import html
import math
from collections.abc import Sequence

from .timing import Figure

_LEFT, _DECADE, _ROW = 520, 90, 24


def chart(figures: Sequence[Figure]) -> str:
    def x(ratio: float) -> float:
        return _LEFT + _DECADE * math.log10(ratio)

    height = _ROW * len(figures) + 56
    parts = ['<rect width="100%" height="100%" fill="white"/>']
    parts.append(f'<text x="{_LEFT}" y="16">Times as fast as the alternative; a black mark is the target</text>')
    for tick in (1, 10, 100, 1000):
        parts.append(f'<path d="M{x(tick):.0f} 26V{height - 24}" stroke="#ccc"/>')
        parts.append(f'<text x="{x(tick):.0f}" y="{height - 8}" text-anchor="middle">{tick}</text>')
    for row, figure in enumerate(figures):
        y, ratio = 30 + _ROW * row, figure.theirs / figure.ours
        label = html.escape(f"{figure.work} / {figure.beside.split(',')[0]}".replace("`", ""))
        colour = "#2a7ab0" if ratio >= (figure.target or 1) else "#d08a2c"
        parts.append(f'<text x="{_LEFT - 14}" y="{y + 13}" text-anchor="end">{label}</text>')
        parts.append(f'<path d="M{_LEFT} {y + 9}H{x(ratio):.0f}" stroke="{colour}" stroke-width="16"/>')
        parts.append(f'<text x="{x(max(ratio, figure.target or 1)) + 6:.0f}" y="{y + 13}">{ratio:,.1f}</text>')
        if figure.target:
            parts.append(f'<path d="M{x(figure.target):.0f} {y - 1}v20" stroke="black" stroke-width="2"/>')
    body = "\n".join(parts)
    frame = f'width="920" height="{height}" font-family="sans-serif" font-size="12"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>\n{body}\n</svg>\n'
