"""Hold'em's learning curve in each variant, the two sharing the machine."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.holdem_strength import figure, heading, measured, trained
from benchmarks.table import Row

VARIANTS = ("bootstrapped", "reservoir")  # the preset's first
MARKS = (3, 10, 30)  # minutes
LBR_HANDS = 3000


def rows(folder: Path) -> Iterator[Row]:
    flags = ["--set", "evaluation.share=0", "--set"]
    runs = {folder / variant: [*flags, f"training.variant={variant}"] for variant in VARIANTS}
    results = measured(list(trained(runs, MARKS)), LBR_HANDS)
    for minutes, ours, other in zip(MARKS, results[::2], results[1::2], strict=True):
        for name in ours:
            beside = f"{VARIANTS[1]} {figure(other[name])}"
            yield Row(heading(name, minutes), figure(ours[name]), beside, "", True)
