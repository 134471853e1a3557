"""The table as a bar chart: a group for each fault, a bar for each contender."""

import math
from html import escape

from .results import figure
from .trial import FAULTS, RETURN

_WIDTH, _LEFT, _SPAN, _LINE = 780, 180, 430, 19
_OURS, _PEER, _NEVER, _INK = "#1668b0", "#9aa3ad", "#e6c3c0", "#20262c"
_HEADINGS = {RETURN: "return: seconds from the old primary's boot until it is a replica"}


def svg(rows, ours):
    finite = [seconds for row in rows for seconds in (row.median, row.worst) if math.isfinite(seconds)]
    scale = _SPAN / max(finite, default=1)
    parts, y = [_text(12, 24, "Seconds without writes: the median, with a line to the worst run", bold=True)], 32
    for fault in FAULTS:
        y += _LINE + 6
        parts.append(_text(12, y, _HEADINGS.get(fault, fault), bold=True))
        for row in sorted((row for row in rows if row.fault == fault), key=lambda row: row.median):
            y += _LINE
            parts += _bar(row, y, scale, _OURS if row.contender in ours else _PEER)
    size = f'width="{_WIDTH}" height="{y + 16}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12" fill="{_INK}">'
    # Its own background keeps it readable on a dark page.
    return "\n".join([opening, f'<rect {size} fill="#fff"/>', *parts, "</svg>\n"])


def _bar(row, y, scale, colour):
    length, reach = (min(seconds * scale, _SPAN) for seconds in (row.median, row.worst))
    label = "never" if math.isinf(row.median) else f"{figure(row.median)} (worst {figure(row.worst)})"
    fill = _NEVER if math.isinf(row.median) else colour
    return [
        _text(24, y, row.contender.title),
        f'<rect x="{_LEFT}" y="{y - 11}" width="{length:.1f}" height="14" fill="{fill}"/>',
        f'<path d="M{_LEFT + length:.1f} {y - 4}H{_LEFT + reach:.1f}" stroke="{_INK}"/>',
        _text(_LEFT + reach + 6, y, label),
    ]


def _text(x, y, words, bold=False):
    weight = ' font-weight="bold"' if bold else ""
    return f'<text x="{x:.0f}" y="{y}"{weight}>{escape(words)}</text>'
