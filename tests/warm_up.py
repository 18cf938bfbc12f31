"""Compiles the kernels once, which the tests' many processes would otherwise do side by side."""

import numpy as np

from sparring.core.algorithm import Question
from sparring.evaluation.arena import Contest, ExploitConfig
from tests.builders import holdem_model, tiny_model


def exercise(model):
    algorithm, predictor = model.settings.build_algorithm(), model.predictor("cpu")
    arena, rng = algorithm.arena, np.random.default_rng(0)
    players = [algorithm.player(predictor, 2, rng), list(arena.baselines.values())[-1](rng)]
    arena.play(players, Contest(["a", "b"], 4, rng, lambda _: None))
    return algorithm, predictor, players[0]


def main():
    algorithm, predictor, _ = exercise(tiny_model())
    algorithm.analyse(predictor, Question("", ["b0c2", "b9c7", "c2b0", "c7b9"] * 2, 4))
    actor, trainer = algorithm.actor(predictor, [0]), algorithm.trainer(None, "cpu", 0)
    while not trainer.can_train():
        if experience := actor.step():
            trainer.ingest(experience.arrays)
    trainer.train()

    algorithm, predictor, player = exercise(holdem_model())
    algorithm.actor(predictor, [0], lambda: (1, 0, 0)).step()
    algorithm.arena.exploit(player, algorithm.arena.checked(ExploitConfig(hands=4)), lambda _: None)


if __name__ == "__main__":
    main()
