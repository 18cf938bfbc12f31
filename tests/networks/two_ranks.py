"""Each rank of test_ranks.py. Rank 0 trains alone and then with the other, and saves both."""

import sys

import numpy as np
import safetensors.numpy

from sparring.networks.compute import Compute
from sparring.networks.ranks import Ranks
from tests.builders import RESNET, LocalDeepCfr, random_experience, tiny_settings

GUARDS = ["training.kl_target=0.02", "training.entropy_guard=true", "training.batch_size=33"]
CASES = {
    "resnet": tiny_settings(*RESNET, *GUARDS, "training.steps_per_version=3"),
    "sparse": tiny_settings("training.steps_per_version=3"),
    "leduc": LocalDeepCfr("leduc", "traversal.traversals=200", "training.batch_size=33").settings,
}


def poisoned(draw):
    return lambda rows: draw(rows)._replace(values=np.full(len(rows), np.nan, np.float32))


def trained(name, compute):
    algorithm = CASES[name].build_algorithm()
    trainer = algorithm.trainer(None, "cpu", 0, compute)
    if name == "leduc":
        trainer.ingest(LocalDeepCfr("leduc", "traversal.traversals=200").do((1, 0, 0)).arrays)
        trainer._settings = trainer._settings.model_copy(update={"advantage_steps": 6})
        metrics = trainer.train()
    else:
        trainer.ingest(random_experience(300))
        for step in range(9):
            if step == 4:  # a poisoned step, which is rolled back
                trainer._memory.samples = poisoned(trainer._memory.samples)
            metrics = trainer.train()
            vars(trainer._memory).pop("samples", None)
    figures = {f"metric.{key}": np.array([value], np.float32) for key, value in metrics.items()}
    return {**trainer.weights(), **figures}


def main(folder):
    ranks, share, seen = Ranks(), Ranks.share_weights, []

    def noted(weights):
        share(ranks, weights)
        seen.append([float(weight.detach().double().square().sum()) for weight in weights[:4]])

    ranks.share_weights = noted
    for name, settings in CASES.items():
        if ranks.rank:
            work = settings.build_algorithm().follower("cpu", Compute(1, ranks))
            for job in ranks.jobs():
                work(*job)
            continue
        for label, compute in (("alone", Compute()), ("shared", Compute(1, ranks))):
            safetensors.numpy.save_file(trained(name, compute), f"{folder}/{name}-{label}")
        ranks.dismiss()
    ranks.leave()
    np.save(f"{folder}/seen-{ranks.rank}", seen)


if __name__ == "__main__":
    main(sys.argv[1])
