"""The GPU presets beside their CPU presets; or without a GPU, the host's share of their work."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks import gpu_host, gpu_presets
from benchmarks.table import Row


def rows(folder: Path) -> Iterator[Row]:
    return gpu_presets.rows(folder) if gpu_presets.HAS_GPU else gpu_host.rows(folder)
