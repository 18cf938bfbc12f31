"""The table that a benchmark prints."""

from collections.abc import Iterable
from typing import NamedTuple


class Row(NamedTuple):
    what: str
    figure: str
    beside: str
    target: str
    met: bool


def print_table(rows: Iterable[Row]) -> bool:
    """Prints Markdown, a row as soon as it is measured; returns whether every target was met."""
    print("| Measure | Sparring | Beside | Target | Met |\n|---|---|---|---|---|", flush=True)
    verdicts = []
    for row in rows:
        verdicts.append(row.met)
        print(f"| {' | '.join(row[:4])} | {'yes' if row.met else 'NO'} |", flush=True)
    return all(verdicts)
