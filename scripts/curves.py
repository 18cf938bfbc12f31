"""Draws docs/holdem-curve.png from a table of docs/performance.md."""

import re
from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).parents[1] / "docs"
TEXT = (DOCS / "performance.md").read_text().replace("\N{MINUS SIGN}", "-")


def rows_from(start: str, count: int) -> list[list[str]]:
    """The cells of so many table rows, from the one that begins that way."""
    lines = TEXT[TEXT.index(f"\n| {start}") + 1 :].splitlines()[:count]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]


def numbers(cell: str) -> list[float]:
    return [float(found) for found in re.findall(r"-?[0-9.]+", cell.replace(",", ""))]


def new_axes(title: str, measure: str, unit: str, marks: list[float]) -> plt.Axes:
    axes = plt.subplots(figsize=(6, 3.2), layout="constrained")[1]
    axes.set(title=title, xlabel=unit, ylabel=measure, xscale="log")
    axes.set_xticks(marks, [f"{mark:g}" for mark in marks])
    axes.minorticks_off()
    axes.grid(alpha=0.3)
    return axes


def draw_holdem() -> None:
    rows = rows_from("`holdem-blueprint` | 3", 3)
    minutes = [float(row[1]) for row in rows]
    axes = new_axes(
        "Hold'em: what the blueprint wins without search",
        "mbb/hand",
        "minutes of training on two cores",
        minutes,
    )
    for label, column, sign in (("from equity", 3, 1), ("from local best response", 4, -1)):
        means, halves = zip(*(numbers(row[column]) for row in rows), strict=True)
        axes.errorbar(minutes, [sign * mean for mean in means], halves, fmt="o-", label=label)
    axes.axhline(0, color="grey", linewidth=0.8)
    axes.legend()
    plt.savefig(DOCS / "holdem-curve.png", dpi=110)


if __name__ == "__main__":
    draw_holdem()
