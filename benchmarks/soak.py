"""45 minutes of `xiangqi`: memory must level off, and the folder keep its bounds."""

import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import psutil

from benchmarks.stack import ServiceStack, title
from benchmarks.table import Row
from sparring.runs.folder import RunFolder

MINUTES, PERIOD, GROWTH = 45, 10, 0.05
JOURNAL_MB = 512  # Redis rewrites its file when it is over this, and has doubled


def megabytes(folder: Path) -> float:
    listed = subprocess.run(["du", "-sk", folder], capture_output=True, text=True).stdout
    return int(listed.split()[0]) * 1024 / 1e6 if listed else 0


def allowance(folder: RunFolder) -> float:
    """The most that its settings let the folder take, in MB."""
    _, settings = folder.stored()
    newest = folder.checkpoints.paths()[-1]
    checkpoint, model = megabytes(newest), megabytes(newest / "model.safetensors")
    needed = folder.checkpoints.manifest(newest).memory
    memory = sum(megabytes(folder.path / "memory" / name) for name in needed)
    untrimmed, keep = settings.checkpoints.max_untrimmed_mb * 1.05, settings.checkpoints.keep
    checkpoints = (keep + 1) * (checkpoint + untrimmed / 2) + memory
    checkpoints += min(megabytes(folder.milestones.path), settings.checkpoints.milestones_mb * 1.05)
    return checkpoints + (settings.evaluation.keep + 3) * model + 3 * max(untrimmed, JOURNAL_MB)


def memory(process: psutil.Process) -> tuple[float, float]:
    """MB: what it has allocated and is using now, and the most that was ever resident."""
    lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
    sizes = {words[0]: int(words[1]) for words in map(str.split, lines) if words[-1] == "kB"}
    return sizes["RssAnon:"] * 1024 / 1e6, sizes["VmHWM:"] * 1024 / 1e6


def rows(run: Path) -> Iterator[Row]:
    """Medians, since a reading may fall in a checkpoint, which copies the new samples."""
    readings, folder = defaultdict[str, list[tuple[float, float]]](list), list[float]()
    with ServiceStack("xiangqi", run) as stack:
        deadline = time.monotonic() + 60 * MINUTES
        while time.monotonic() < deadline:
            time.sleep(PERIOD)
            folder.append(megabytes(run))
            for process in (stack.launcher, *stack.launcher.children()):
                name = "launcher" if process == stack.launcher else title(process)
                readings[name].append(memory(process))
        status = stack.status()
    most, done = allowance(RunFolder(run)), f"{status.samples:,} samples"
    yield Row(
        "The folder's peak", f"{max(folder):,.0f} MB", done, f"{most:,.0f}", max(folder) <= most
    )
    for name, sizes in readings.items():
        third = len(sizes) // 3
        parts = sizes[:third], sizes[third:-third], sizes[-third:]
        thirds = [median(now for now, _ in part) for part in parts]
        figure = ", ".join(f"{size:,.0f}" for size in thirds)
        peaks = "peak so far: " + ", ".join(f"{part[-1][1]:,.0f}" for part in parts)
        level = thirds[2] <= thirds[1] * (1 + GROWTH)
        yield Row(f"{name}: MB in each third", figure, peaks, "+5% in the last", level)
