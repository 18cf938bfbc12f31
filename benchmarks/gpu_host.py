"""The host's time in the GPU presets, beside release b5440a0's, and what it implies for an H100."""

import os
from collections.abc import Iterator
from pathlib import Path

from benchmarks.meter import TURNS
from benchmarks.release import COMMIT, unpacked_release
from benchmarks.table import Row
from benchmarks.turns import Taker, take_turn

SECONDS = 1
# Measured on an H100 with the presets as that release has them.
BARE_ROWS, SERVED_ROWS, XIANGQI_BUSY = 425_238, 251_024, 0.69  # a second; and the GPU's share
TRAINED_SAMPLES, HOLDEM_BUSY = 640_000, 0.06


def rows(folder: Path) -> Iterator[Row]:
    release = unpacked_release(folder / "release")
    row, share = _host_time("holdem-gpu", "a trained sample", 1 / 5, release)
    yield row
    rate, busy = _overlapped(TRAINED_SAMPLES, HOLDEM_BUSY, share)
    yield Row(
        "holdem-gpu on an H100, worked out: samples trained a second",
        f"{rate:,.0f}, with the GPU {busy:.0%} busy",
        f"measured before: {TRAINED_SAMPLES:,}, {HOLDEM_BUSY:.0%}",
        "",
        True,
    )
    row, share = _host_time("xiangqi-gpu", "an inferred row", 1 / 2, release)
    yield row
    rate, _ = _overlapped(SERVED_ROWS, XIANGQI_BUSY, share)
    yield Row(
        "xiangqi-gpu on an H100, worked out: rows a second",
        f"{rate:,.0f}, or {rate / BARE_ROWS:.0%} of the bare network",
        f"measured before: {SERVED_ROWS:,}, {SERVED_ROWS / BARE_ROWS:.0%}",
        "",
        True,
    )


def _host_time(preset: str, unit: str, target: float, release: dict[str, str]) -> tuple[Row, float]:
    """Also gives it as a share of the release's."""
    script = "host_clock.py"
    with Taker(script, preset, os.environ) as ours, Taker(script, preset, release) as theirs:
        take_turn(0, ours, theirs)
        for _ in range(TURNS):
            take_turn(SECONDS, ours)
            take_turn(SECONDS, theirs)
    share = theirs.meter.rate / ours.meter.rate
    figure = f"{1e9 / ours.meter.rate:,.0f} ({share:.0%})"
    beside = f"{COMMIT} {1e9 / theirs.meter.rate:,.0f}"
    what = f"{preset}: the host's ns for {unit}"
    return Row(what, figure, beside, f"{target:.0%}", share <= target), share


def _overlapped(rate: float, busy: float, share: float) -> tuple[float, float]:
    """The rate and the GPU's share, if the time for which it idled was the host's, and if that now
    shrinks to `share` and passes while the GPU works."""
    device, host = busy / rate, share * (1 - busy) / rate
    return 1 / max(device, host), device / max(device, host)
