"""One measure of a sweep's checkpoints, as an SVG plot."""

import math
from html import escape
from typing import NamedTuple

from sparring.sweep.report.curves import Curve
from sparring.sweep.report.format import SweepReport

WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 860, 340, 56, 24, 16, 52
MOST_GRID_LINES, LINE_HEIGHT = 12, 15


class _Point(NamedTuple):
    place: int  # along the x axis
    name: str
    value: float
    interval: list[float]


def plot(report: SweepReport, curve: Curve) -> str:
    """Against training step if every checkpoint has its own, else in the order of the list.
    A reference row is a level line."""
    found = curve["points"]
    models = [m for m in report["models"] if m["name"] in found and m.get("token_exact", True)]
    if not models:
        return ""
    stepped = len({model["step"] for model in models} - {None}) == len(models)
    places = [(model["step"] or 0) if stepped else index for index, model in enumerate(models)]
    names = [model["name"] for model in models]
    points = sorted(_Point(at, name, **found[name]) for at, name in zip(places, names, strict=True))
    levels = curve["levels"] | {name: found[name]["value"] for name in found if name not in names}
    shown = [bound for point in points for bound in (point.value, *point.interval)]
    ticks = _ticks([*shown, *levels.values()], 0.1 if curve["decimals"] else 10)

    def x(place: float) -> float:
        share = (place - min(places)) / (max(places) - min(places)) if len(places) > 1 else 0.5
        return float(round(LEFT + (0.05 + 0.9 * share) * (WIDTH - LEFT - RIGHT), 1))

    def y(value: float) -> float:
        share = (ticks[-1] - value) / (ticks[-1] - ticks[0])
        return float(round(TOP + share * (HEIGHT - TOP - BOTTOM), 1))

    def rule(value: float, kind: str) -> str:
        return f'<path class="{kind}" d="M{LEFT} {y(value)}H{WIDTH - RIGHT}"/>'

    marks = []
    for tick in ticks:
        text = f"{tick:.{min(curve['decimals'], 1)}f}"
        marks += [rule(tick, "grid"), _label(LEFT - 8, y(tick) + 4, text, "end")]
    captions: dict[float, list[str]] = {}  # lines that are close share one
    for name, level in levels.items():
        marks.append(rule(level, "floor"))
        near = next((at for at in captions if abs(at - y(level)) < LINE_HEIGHT), y(level))
        captions.setdefault(near, []).append(name[-40:])
    marks += [
        _label(WIDTH - RIGHT, at - 5, ", ".join(said), "end") for at, said in captions.items()
    ]
    line = [f"{x(point.place)},{y(point.value)}" for point in points]
    marks.append(f'<polyline class="data" points="{" ".join(line)}"/>')
    labelled = -math.inf
    for place, name, value, interval in points:
        low, high = map(y, interval or (value, value))
        tip = escape(f"{name}: {value:.{curve['decimals']}f}")
        marks.append(f'<path class="data" opacity=".5" d="M{x(place)} {low}V{high}"/>')
        centre = f'cx="{x(place)}" cy="{y(value)}"'
        marks.append(f'<circle {centre} r="5"><title>{tip}</title></circle>')
        if x(place) - labelled >= (50 if stepped else 130):
            labelled = x(place)
            marks.append(_label(labelled, HEIGHT - 30, place if stepped else name[:18]))
    axis = "training step" if stepped else "checkpoint"
    marks.append(_label(WIDTH / 2, HEIGHT - 8, axis))
    title = escape(f"{curve['title']} against {axis}")
    opening = f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" role="img" aria-label="{title}">'
    return f'<h2>{title}</h2><div class="scroll">{opening}{"".join(marks)}</svg></div>'


def _ticks(values: list[float], least_step: float) -> list[float]:
    """Round numbers that enclose the values."""
    steps = (least_step * 10**power * size for power in range(12) for size in (1, 2, 5))
    step = next(step for step in steps if max(values) - min(values) <= step * (MOST_GRID_LINES - 2))
    first, last = math.floor(round(min(values) / step, 9)), math.ceil(round(max(values) / step, 9))
    return [number * step for number in range(first, max(last, first + 1) + 1)]


def _label(across: float, down: float, text: object, anchor: str = "middle") -> str:
    return f'<text x="{across}" y="{down}" text-anchor="{anchor}">{escape(str(text))}</text>'
