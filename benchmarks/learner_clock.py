"""Times the steps of a small ResNet's learner, alone or as one of several ranks.

It is run under today's source or under release b5440a0's, so it uses only what both have.
"""

import json
import os
import sys
import time
from typing import Any

import numpy as np

from sparring.runs.sources import read_overrides

RESNET = ["network.kind=resnet", "network.width=48", "network.blocks=3"]
RESNET += ["training.samples_per_insert=0", "training.steps_per_version=10"]
POSITIONS, WARM_STEPS = 4096, 3


def _experience(game: Any) -> dict[str, Any]:
    env, rows = game.env(POSITIONS), np.arange(POSITIONS, dtype=np.int32)
    rng = np.random.default_rng(0)
    for _ in range(4):  # too few plies for a mate
        seen = env.observe(rows)
        env.play(rows, seen.moves[seen.counts.cumsum() - 1 - rng.integers(seen.counts)])
    seen = env.observe(rows)
    return {
        "observations": seen.observations,
        "counts": seen.counts,
        "moves": seen.moves,
        "values": rng.uniform(-1, 1, POSITIONS).astype(np.float32),
        "policy": np.repeat(1 / seen.counts, seen.counts).astype(np.float16),
        "results": np.ones(1, np.int8),
        "endings": np.ones(1, np.int8),
    }


def _take_turns(trainer: Any, batch: int) -> None:
    """Each turn is of whole passes, since a pass's last step also measures."""
    for _ in range(WARM_STEPS):
        trainer.train()
    while not trainer.train():
        pass
    for line in sys.stdin:
        began, samples = time.monotonic(), 0
        while time.monotonic() < began + float(line):
            samples += batch
            while not trainer.train():
                samples += batch
        print(json.dumps([samples, time.monotonic() - began]), flush=True)


def main(batch: int) -> None:
    settings = read_overrides("xiangqi", [*RESNET, f"training.batch_size={batch}"]).fresh()
    algorithm: Any = settings.build_algorithm()
    compute = []
    if "WORLD_SIZE" in os.environ:
        from sparring.networks.compute import Compute
        from sparring.networks.ranks import Ranks

        ranks = Ranks()
        compute.append(Compute(1, ranks))
        if ranks.rank:
            work = algorithm.follower("cpu", *compute)
            for job in ranks.jobs():
                work(*job)
            ranks.leave()
            return
    trainer = algorithm.trainer(None, "cpu", 0, *compute)
    trainer.ingest(_experience(algorithm.game))
    _take_turns(trainer, batch)
    if compute:
        ranks.dismiss()
        ranks.leave()


if __name__ == "__main__":
    main(int(sys.argv[1]))
