"""The table that a benchmark prints."""

from collections.abc import Iterable
from typing import NamedTuple


class Row(NamedTuple):
    what: str
    figure: str
    beside: str
    target: str  # or "" for a figure that has none
    met: bool


def print_table(rows: Iterable[Row]) -> bool:
    """Prints Markdown, a row as soon as it is measured; returns whether every target was met."""
    print("| Measure | Sparring | Beside | Target | Met |\n|---|---|---|---|---|", flush=True)
    verdicts = []
    for row in rows:
        verdict = "yes" if row.met else "NO"
        verdicts.append(verdict if row.target else "")
        print(f"| {' | '.join(row[:4])} | {verdicts[-1]} |", flush=True)
    return "NO" not in verdicts
