"""CSV that a spreadsheet reads as it was meant."""

import csv
import io
from collections.abc import Iterable
from pathlib import Path

from sparring.storage.files import write_whole

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(map(_never_a_formula, row) for row in rows)
    return "\ufeff" + text.getvalue()  # without the mark, Excel misreads Chinese


def write_csv(path: Path, rows: Iterable[Iterable[object]]) -> None:
    write_whole(path, csv_text(rows).encode())


def _never_a_formula(cell: object) -> object:
    if isinstance(cell, str) and cell.startswith(FORMULA_STARTS):
        return f"'{cell}"
    return cell
