"""The report as one HTML file, with no script and nothing to fetch."""

import math
from html import escape
from typing import NamedTuple

from sparring.errors import counted
from sparring.sweep.report.format import Report
from sparring.sweep.report.tables import Table, cautions, number, tables, verdict

WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 860, 340, 56, 24, 16, 52
STYLE = """
:root { color-scheme: light dark; --line: #8884; --ink: #2f6fde; }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 900px; margin: 2rem auto; padding: 0 1rem;
  overflow-wrap: anywhere; }
h1 { font-size: 1.5rem; margin-bottom: 0; } h2 { font-size: 1.1rem; margin: 2rem 0 .5rem; }
.verdict { font-size: 1.15rem; border-left: 4px solid var(--ink); padding-left: .8rem; }
.quiet { opacity: .7; font-size: .9rem; } .scroll { overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; white-space: nowrap; }
th, td { padding: .3rem .8rem; text-align: right; border-bottom: 1px solid var(--line); }
tr > :first-child { text-align: left; padding-left: 0; } tr.best { font-weight: 600; }
svg { width: 100%; min-width: 560px; } svg text { fill: currentColor; font-size: 13px; }
.grid { stroke: var(--line); } .floor { stroke: #c60; stroke-dasharray: 6 4; }
.data { stroke: var(--ink); stroke-width: 2; fill: none; } circle { fill: var(--ink); }
"""
METHOD = (
    "A score is the mean over tasks of each task's mean, from 0 to 1. Intervals are 95%, with the "
    "task as the unit. A difference is paired by task, and is called real if it holds at 5% after "
    "allowing for the number of comparisons."
)


def page(report: Report) -> str:
    best = report["tied_for_best"] or ([report["best"]] if report["best"] else [])
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>Sparring sweep</title><style>{STYLE}</style><h1>Sparring sweep</h1>",
        f'<p class="quiet">{escape(report["output"])}: {counted(report["tasks"], "task")}</p>',
        f'<p class="verdict">{escape(verdict(report))}</p>',
        f"<ul>{''.join(f'<li>{escape(line)}</li>' for line in cautions(report))}</ul>",
        _plot(report),
        *(_table(table, best) for table in tables(report)),
        f'<p class="quiet">{METHOD}</p></html>',
    ]
    return "\n".join(parts)


def _table(table: Table, best: list[str]) -> str:
    def row(cells: list[str], tag: str) -> str:
        opening = '<tr class="best">' if tag == "td" and cells[0] in best else "<tr>"
        return opening + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    rows = row(table.header, "th") + "".join(row(cells, "td") for cells in table.rows)
    return f'<h2>{table.title}</h2><div class="scroll"><table>{rows}</table></div>'


class _Point(NamedTuple):
    place: int  # along the x axis
    name: str
    score: float
    interval: list[float]


def _plot(report: Report) -> str:
    """Against training step if every checkpoint has its own, else in the order of the list."""
    if not (models := [model for model in report["models"] if model["scored"]]):
        return ""
    stepped = len({model["step"] for model in models} - {None}) == len(models)
    points = sorted(
        _Point((model["step"] or 0) if stepped else index, model["name"], score, model["interval"])
        for index, model in enumerate(models)
        if (score := model["mean_score"]) is not None and model["interval"]
    )
    places = [point.place for point in points]
    floor = report["floor"]["mean_score"]
    shown = [bound for point in points for bound in point.interval] + ([floor] if floor else [])
    least, most = math.floor(10 * min(shown)), math.ceil(10 * max(shown))
    most = max(most, least + 1)

    def x(place: float) -> float:
        share = (place - places[0]) / (places[-1] - places[0]) if len(places) > 1 else 0.5
        return float(round(LEFT + (0.05 + 0.9 * share) * (WIDTH - LEFT - RIGHT), 1))

    def y(score: float) -> float:
        share = (most - 10 * score) / (most - least)
        return float(round(TOP + share * (HEIGHT - TOP - BOTTOM), 1))

    def rule(score: float, kind: str) -> str:
        return f'<path class="{kind}" d="M{LEFT} {y(score)}H{WIDTH - RIGHT}"/>'

    def label(across: float, down: float, text: object, anchor: str = "middle") -> str:
        return f'<text x="{across}" y="{down}" text-anchor="{anchor}">{escape(str(text))}</text>'

    marks = []
    for score in (tenths / 10 for tenths in range(least, most + 1)):
        marks += [rule(score, "grid"), label(LEFT - 8, y(score) + 4, f"{score:.1f}", "end")]
    if floor:
        marks += [rule(floor, "floor"), label(WIDTH - RIGHT, y(floor) - 5, "doing nothing", "end")]
    line = [f"{x(point.place)},{y(point.score)}" for point in points]
    marks.append(f'<polyline class="data" points="{" ".join(line)}"/>')
    labelled = -math.inf
    for place, name, score, interval in points:
        low, high = map(y, interval)
        tip = escape(f"{name}: {number(score)}")
        marks.append(f'<path class="data" opacity=".5" d="M{x(place)} {low}V{high}"/>')
        centre = f'cx="{x(place)}" cy="{y(score)}"'
        marks.append(f'<circle {centre} r="5"><title>{tip}</title></circle>')
        if x(place) - labelled >= (50 if stepped else 130):
            labelled = x(place)
            marks.append(label(labelled, HEIGHT - 30, place if stepped else name[:18]))
    axis = "training step" if stepped else "checkpoint"
    marks.append(label(WIDTH / 2, HEIGHT - 8, axis))
    opening = f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" role="img" aria-label="Score against {axis}">'
    return f'<h2>Score against {axis}</h2><div class="scroll">{opening}{"".join(marks)}</svg></div>'
