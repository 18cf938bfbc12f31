"""Task code is written for a Python that knows JSON's three words, and whose CSV writer
ignores keys that are not among its columns."""

from __future__ import annotations

import builtins
import csv

vars(builtins).update(null=None, true=True, false=False)


class DictWriter(csv.DictWriter):  # type: ignore[type-arg]
    def __init__(self, *values: object, **named: object) -> None:
        defaults = {} if len(values) > 3 else {"extrasaction": "ignore"}
        super().__init__(*values, **{**defaults, **named})  # type: ignore[arg-type]


vars(csv)["DictWriter"] = DictWriter
