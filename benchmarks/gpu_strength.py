"""Each GPU preset after eight minutes, against its CPU preset on two cores.

Both train at once, so a preset takes under ten minutes. `PRESET` may name one alone.
"""

import os
from collections.abc import Iterator
from pathlib import Path

from benchmarks.gpu_presets import CPU_PRESETS, HAS_GPU, compiled, head_to_head, train_flags
from benchmarks.holdem_strength import head_to_head as winnings
from benchmarks.stack import ServiceStack
from benchmarks.table import Row

SECONDS = 8 * 60


def rows(folder: Path) -> Iterator[Row]:
    cores = sorted(os.sched_getaffinity(0))
    presets = [os.environ["PRESET"]] if os.environ.get("PRESET") else list(CPU_PRESETS)
    compiled(folder, {CPU_PRESETS[preset] for preset in presets})
    for preset in presets:
        ours, peer = folder / preset, CPU_PRESETS[preset]
        theirs = folder / f"{peer}-beside-{preset}"
        with (
            ServiceStack(preset, ours, *train_flags(preset, SECONDS), cores=cores[2:]) as on_gpu,
            ServiceStack(peer, theirs, *train_flags(peer, SECONDS), cores=cores[:2]) as on_cpu,
        ):
            on_gpu.wait()
            on_cpu.wait()
        yield head_to_head(preset, ours, theirs, "on two cores", target=HAS_GPU)
        if peer == "holdem":
            yield winnings(f"{preset} from equity", ours, "equity", target=HAS_GPU)
