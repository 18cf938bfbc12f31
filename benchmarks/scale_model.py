"""Whether more cores buy strength, on two cores that act as sixteen slow ones."""

import contextlib
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from benchmarks.slow_cores import slow_cores
from benchmarks.stack import ServiceStack, set_flags, sparring_json
from benchmarks.table import Row
from sparring.runs.folder import RunFolder
from sparring.runs.sizing import Sizing, size_run
from sparring.v1.learner_pb2 import PauseRequest, ResumeRequest

MINUTES, GAMES, SIMULATIONS = 30, 400, 64
FIXED = "services.cores=16", "services.inference_replicas=4"


def _ready_and_paused(stack: ServiceStack, run: Path) -> Sizing:
    """The services start at full speed, and the learner waits after its first version."""
    stack.wait_until_training(0)
    stack.learner.Pause(PauseRequest())
    sizing = size_run(RunFolder(run).stored()[1])
    while True:
        status = stack.status()
        inference = len(status.inference_addresses)
        if status.replicas >= sizing.selfplay and inference >= sizing.inference:
            break
        time.sleep(1)
    return sizing


def side_by_side(preset: str, changes: Mapping[Path, Sequence[str]]) -> list[Path]:
    """So that the machine's drift is the same for each run."""
    with contextlib.ExitStack() as running:
        stacks = {}
        for run, own in changes.items():
            stack = running.enter_context(
                ServiceStack(preset, run, *set_flags("evaluation.share=0", *own))
            )
            stacks[stack] = _ready_and_paused(stack, run)
        for stack, sizing in stacks.items():
            running.enter_context(slow_cores(stack, sizing.cores, sizing.threads))
            stack.learner.Resume(ResumeRequest())
        time.sleep(60 * MINUTES)
        for stack in stacks:
            stack.learner.Pause(PauseRequest())
    return list(changes)


def elo_gain(what: str, larger: Path, smaller: Path, target: int) -> Row:
    found = sparring_json("match", larger, smaller, "--games", GAMES, "--simulations", SIMULATIONS)
    figure = "{:+.0f} [{:+.0f}, {:+.0f}]".format(found["elo"], *found["interval"])
    statuses = [sparring_json("status", run) for run in (larger, smaller)]
    beside = "; ".join(
        f"{s['samples']:,} samples, {s['metrics']['steps']:,.0f} steps" for s in statuses
    )
    return Row(f"{what}, Elo", figure, beside, f"+{target}", found["elo"] >= target)


def planned(preset: str, folder: Path) -> list[Path]:
    changes = {folder / f"{preset}-{cores}": [f"services.cores={cores}"] for cores in (16, 2)}
    return side_by_side(preset, changes)


def xiangqi_plans(folder: Path) -> Row:
    large, small = planned("xiangqi", folder)
    return elo_gain("xiangqi: the plan for 16 cores over that for 2", large, small, 150)


def leduc_plans(folder: Path) -> Row:
    runs = planned("leduc", folder)
    many, few = (sparring_json("exploit", run)["exploitability"] for run in runs)
    what = "leduc: exploitability with the plan for 16 cores"
    return Row(what, f"{many:.4f}", f"for 2: {few:.4f}", "half as much", many <= few / 2)


def replicas(folder: Path) -> Row:
    changes = {folder / f"replicas-{n}": [f"services.replicas={n}", *FIXED] for n in (8, 1)}
    eight, one = side_by_side("xiangqi", changes)
    return elo_gain("xiangqi: eight selfplay replicas over one", eight, one, 80)


def rows(folder: Path) -> Iterator[Row]:
    for measure in (xiangqi_plans, leduc_plans, replicas):
        yield measure(folder)
