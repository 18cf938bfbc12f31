"""The `holdem` preset after three and thirty minutes, against baselines and local best response."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from benchmarks.stack import Stack, sparring_json
from benchmarks.table import Row
from sparring.runs.folder import RunFolder

MARKS = (3, 30)  # minutes
BASELINES, LBR = ("random", "always-call", "equity"), "local best response"
HANDS, LBR_HANDS = 100_000, 5000

Results = dict[str, dict[str, Any]]  # by opponent


def trained(runs: Mapping[Path, Sequence[str]], marks: Sequence[int]) -> Iterator[Path]:
    """Each run's model at each mark, given its flags. The runs train side by side, and each mark
    resumes them, and so pays for another start-up."""
    for done, minutes in zip((0, *marks), marks, strict=False):
        stacks = [Stack("holdem", run, "--minutes", minutes - done, *runs[run]) for run in runs]
        for run, stack in zip(runs, stacks, strict=True):
            stack.wait()
            newest = RunFolder(run).checkpoints.paths()[-1] / "model.safetensors"
            yield Path(shutil.copy(newest, f"{run}-{minutes}.safetensors"))


def measured(models: Sequence[Path], lbr_hands: int) -> list[Results]:
    def measure(model: Path) -> Results:
        results = {b: sparring_json("match", model, b, "--games", HANDS) for b in BASELINES}
        return results | {LBR: sparring_json("exploit", model, "--hands", lbr_hands)}

    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(measure, models))


def heading(opponent: str, minutes: int) -> str:
    return f"mbb/hand {'lost to' if opponent == LBR else 'won from'} {opponent}, {minutes} minutes"


def figure(result: dict[str, Any]) -> str:
    mean = result.get("mbb_per_hand", result.get("lbr_mbb_per_hand"))
    return "{:+,.0f} [{:+,.0f}, {:+,.0f}]".format(mean, *result["interval"])


def rows(folder: Path) -> Iterator[Row]:
    early, late = measured(list(trained({folder / "run": []}, MARKS)), LBR_HANDS)
    half = early[LBR]["lbr_mbb_per_hand"] / 2
    for minutes, results in zip(MARKS, (early, late), strict=True):
        for name, result in results.items():
            target, met = "above 0", result["interval"][0] > 0
            if name == LBR:
                target, met = f"under {half:,.0f}", result["lbr_mbb_per_hand"] < half
            judged = results is late or name == "random"
            yield Row(heading(name, minutes), figure(result), "", target if judged else "", met)
