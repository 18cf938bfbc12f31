"""`holdem-gpu`'s recipe with a small network, against `holdem`, at equal CPU time and no GPU."""

import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from benchmarks.holdem_strength import head_to_head
from benchmarks.stack import ServiceStack, set_flags
from benchmarks.table import Row
from sparring.config.setting_tables import flattened
from sparring.runs.sources import read_overrides

CPU_MINUTES = 10
LONGER_FINAL_FIT = 0.3  # CPU minutes, at most
SIZES = (
    "network.width traversal.traversals traversal.unit training.memory training.batch_size "
    "training.advantage_steps training.policy_steps training.final_policy_steps "
    "training.learning_rate"
)


def trained(preset: str, run: Path, minutes: float, *changes: str) -> tuple[Path, float]:
    """Also returns its CPU minutes, with those of its start and of its final fit."""
    began = psutil.Process().cpu_times()
    with ServiceStack(preset, run, *set_flags("evaluation.share=0", *changes)) as stack:
        while sum(sum(p.cpu_times()[:4]) for p in stack.processes()) < 60 * minutes:
            time.sleep(0.5)
    return run, (sum(psutil.Process().cpu_times()[2:4]) - sum(began[2:4])) / 60


def rows(folder: Path) -> Iterator[Row]:
    theirs, their_minutes = trained("holdem", folder / "holdem", CPU_MINUTES)
    usual = flattened(read_overrides("holdem", []).fresh().model_dump())
    sizes = [f"{key}={usual[key]}" for key in SIZES.split()]
    for name, what, changes, minutes in (
        ("narrow", "a small network", ["network.width=48"], CPU_MINUTES - LONGER_FINAL_FIT),
        ("sized", "all of holdem's sizes", sizes, CPU_MINUTES),
    ):
        ours, used = trained("holdem-gpu", folder / name, minutes, "services.device=cpu", *changes)
        label = f"holdem-gpu with {what}, in {used:.1f} CPU minutes,"
        row = head_to_head(f"{label} from holdem in {their_minutes:.1f}", ours, theirs)
        yield row._replace(target="0 or more", met=not row.figure.startswith("-"))
