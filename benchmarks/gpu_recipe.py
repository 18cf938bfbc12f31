"""`holdem-gpu`'s recipe with a small network, against `holdem`, at equal CPU time and no GPU."""

import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from benchmarks.holdem_strength import head_to_head
from benchmarks.stack import ServiceStack, set_flags
from benchmarks.table import Row

CPU_MINUTES = 10
LONGER_FINAL_FIT = 0.3  # CPU minutes, at most
SMALL = ["network.width=48", "services.device=cpu"]


def trained(preset: str, run: Path, minutes: float, *changes: str) -> tuple[Path, float]:
    """Also returns its CPU minutes, with those of its start and of its final fit."""
    began = psutil.Process().cpu_times()
    with ServiceStack(preset, run, *set_flags("evaluation.share=0", *changes)) as stack:
        while sum(sum(p.cpu_times()[:4]) for p in stack.processes()) < 60 * minutes:
            time.sleep(0.5)
    return run, (sum(psutil.Process().cpu_times()[2:4]) - sum(began[2:4])) / 60


def rows(folder: Path) -> Iterator[Row]:
    theirs, their_minutes = trained("holdem", folder / "holdem", CPU_MINUTES)
    ours, minutes = trained("holdem-gpu", folder / "small", CPU_MINUTES - LONGER_FINAL_FIT, *SMALL)
    what = f"holdem-gpu with a small network, in {minutes:.1f} CPU minutes,"
    row = head_to_head(f"{what} from holdem in {their_minutes:.1f}", ours, theirs)
    yield row._replace(target="0 or more", met=not row.figure.startswith("-"))
    yield head_to_head(f"{what} from equity", ours, "equity", target=False)
    yield head_to_head("holdem from equity", theirs, "equity", target=False)
