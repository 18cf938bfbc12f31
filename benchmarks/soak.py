"""45 minutes of two presets side by side: memory must level off, and the folder keep its bounds."""

import contextlib
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import psutil

from benchmarks.stack import Stack, title
from benchmarks.table import Row
from sparring.runs.folder import RunFolder

MINUTES, PERIOD, GROWTH = 45, 10, 0.05
PRESETS = ("xiangqi", "leduc")
JOURNAL_MB = 256  # Redis rewrites its file when it is over this, and has doubled


def megabytes(folder: Path) -> float:
    listed = subprocess.run(["du", "-sk", folder], capture_output=True, text=True).stdout
    return int(listed.split()[0]) * 1024 / 1e6 if listed else 0


def allowance(folder: RunFolder) -> float:
    """The most that docs/operating.md says the folder takes, in MB."""
    _, settings = folder.stored()
    newest = folder.checkpoints.paths()[-1]
    checkpoint, model = megabytes(newest), megabytes(newest / "model.safetensors")
    needed = folder.checkpoints.manifest(newest).memory
    memory = sum(megabytes(folder.path / "memory" / name) for name in needed)
    untrimmed, keep = settings.checkpoints.max_untrimmed_mb * 1.05, settings.checkpoints.keep
    checkpoints = (keep + 1) * (checkpoint + untrimmed / 2) + memory
    return checkpoints + (settings.evaluation.keep + 3) * model + 3 * max(untrimmed, JOURNAL_MB)


def rows(run: Path) -> Iterator[Row]:
    readings: defaultdict[tuple[str, str], list[float]] = defaultdict(list)
    with contextlib.ExitStack() as exits:
        stacks = {preset: exits.enter_context(Stack(preset, run / preset)) for preset in PRESETS}
        deadline = time.monotonic() + 60 * MINUTES
        while time.monotonic() < deadline:
            time.sleep(PERIOD)
            for preset, stack in stacks.items():
                readings[preset, "folder"].append(megabytes(run / preset))
                for process in (stack.launcher, *stack.launcher.children()):
                    with contextlib.suppress(psutil.Error, IndexError):
                        name = "launcher" if process == stack.launcher else title(process)
                        readings[preset, name].append(process.memory_info().rss / 1e6)
        statuses = {preset: stack.status() for preset, stack in stacks.items()}
    for (preset, name), sizes in readings.items():
        third = len(sizes) // 3
        middle, last = max(sizes[third:-third]), max(sizes[-third:])
        if name == "folder":
            most = allowance(RunFolder(run / preset))
            done = f"{statuses[preset].samples:,} samples, {statuses[preset].version:,} versions"
            figure, target = f"{max(sizes):,.0f} MB", f"{most:,.0f} MB"
            yield Row(f"{preset}: the folder's peak", figure, done, target, max(sizes) <= most)
        else:
            what, beside = f"{preset}: {name}'s peak, last third", f"middle third {middle:,.0f}"
            yield Row(what, f"{last:,.0f} MB", beside, "+5%", last <= middle * (1 + GROWTH))
