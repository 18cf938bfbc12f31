"""A sweep on three nodes beside one, each node with a scripted server that is the limit."""

import json
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.stack import SPARRING
from benchmarks.sweep_speed import TASKS, TURNS, write_bundle
from benchmarks.table import Row
from benchmarks.toy_checkpoints import SCRIPTED_VLLM, write_checkpoint

WORKERS, TURN_SECONDS = 2, 1.0  # so slow that start-up on the shared cores counts for little


def _sweep(folder: Path, name: str, count: int, *, kill: bool = False) -> tuple[float, object]:
    """Its seconds, start-up included, and its scores."""
    output = folder / name
    words = ["eval", "run", "--tasks", folder / "bundle", "--output", output]
    words += ["--model", folder / "model", "--launch", shlex.join(SCRIPTED_VLLM)]
    command, began = [*SPARRING, *map(str, words), f"--set=workers={WORKERS}"], time.monotonic()
    ranks = ({"INFER_NNODES": str(count), "VC_TASK_INDEX": str(rank)} for rank in range(count))
    quiet = subprocess.DEVNULL
    nodes = [
        subprocess.Popen(command, env=os.environ | r, stdout=quiet, stderr=quiet) for r in ranks
    ]
    if kill:
        while len(list(output.glob("model/step_1/*"))) < TASKS / 2 and nodes[0].poll() is None:
            time.sleep(0.2)
        nodes[0].kill()
        nodes.pop(0).wait()
    if any([node.wait() for node in nodes]):  # noqa: C419  each must be waited for
        sys.exit("the sweep failed")
    (model,) = json.loads((output / "report.json").read_text())["models"]
    return time.monotonic() - began, (model["task_scores"], model["scored"], model["unscored"])


def rows(folder: Path) -> Iterator[Row]:
    write_bundle(folder / "bundle")
    write_checkpoint(folder / "model", {"": TURNS}, seconds=TURN_SECONDS)
    (one, expected), (three, scores) = (_sweep(folder, f"nodes-{n}", n) for n in (1, 3))
    figure, met = f"{three:.0f} s ({one / three:.2f}x)", one >= 2.5 * three and scores == expected
    yield Row("200 episodes on three nodes", figure, f"one node {one:.0f} s", "2.5x", met)
    seconds, scores = _sweep(folder, "killed", 3, kill=True)
    figure = f"{seconds:.0f} s, {'the same' if scores == expected else 'other'} scores"
    yield Row("The same, with node 0 killed halfway", figure, "", "the same", scores == expected)
