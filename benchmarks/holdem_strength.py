"""Thirty minutes of `holdem` in each variant, measured along the way."""

import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from benchmarks.stack import Stack, sparring_json
from benchmarks.table import Row
from sparring.runs.folder import RunFolder

VARIANTS = ("bootstrapped", "reservoir")  # the preset's first
MARKS = (3, 10, 30)  # minutes
BASELINES = ("random", "always-call", "equity")
HANDS, LBR_HANDS = 100_000, 3000


def _trained(folder: Path) -> Iterator[Path]:
    """Each variant's model at each mark. The two train side by side and share the cores, and
    each mark resumes the runs, and so pays for another start-up."""
    for done, minutes in zip((0, *MARKS), MARKS, strict=False):
        flags = ["--minutes", minutes - done, "--set", "evaluation.share=0", "--set"]
        stacks = [Stack("holdem", folder / v, *flags, f"training.variant={v}") for v in VARIANTS]
        for variant, stack in zip(VARIANTS, stacks, strict=True):
            stack.wait()
            newest = RunFolder(folder / variant).checkpoints.paths()[-1] / "model.safetensors"
            yield Path(shutil.copy(newest, folder / f"{variant}-{minutes}.safetensors"))


def _measured(model: Path) -> dict[str, Any]:
    results = {name: sparring_json("match", model, name, "--games", HANDS) for name in BASELINES}
    return results | {"lbr": sparring_json("exploit", model, "--hands", LBR_HANDS)}


def _figure(result: dict[str, Any], key: str) -> str:
    return "{:+,.0f} [{:+,.0f}, {:+,.0f}]".format(result[key], *result["interval"])


def rows(folder: Path) -> Iterator[Row]:
    models = list(_trained(folder))
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(_measured, models))
    ours, other = results[::2], results[1::2]
    for minutes, mine, beside in zip(MARKS, ours, other, strict=True):
        for name in BASELINES:
            judged = minutes == MARKS[-1] or (minutes, name) == (MARKS[0], "random")
            yield Row(
                f"mbb/hand from {name} after {minutes} minutes",
                _figure(mine[name], "mbb_per_hand"),
                f"{VARIANTS[1]} {_figure(beside[name], 'mbb_per_hand')}",
                "above 0" if judged else "",
                mine[name]["interval"][0] > 0,
            )
        half = ours[0]["lbr"]["lbr_mbb_per_hand"] / 2
        yield Row(
            f"mbb/hand to local best response after {minutes} minutes",
            _figure(mine["lbr"], "lbr_mbb_per_hand"),
            f"{VARIANTS[1]} {_figure(beside['lbr'], 'lbr_mbb_per_hand')}",
            f"under {half:,.0f}" if minutes == MARKS[-1] else "",
            mine["lbr"]["lbr_mbb_per_hand"] < half,
        )
