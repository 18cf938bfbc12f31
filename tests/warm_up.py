"""Compiles the kernels once, which the tests' many processes would otherwise do side by side."""

from sparring import match, solve
from sparring.algorithms.algorithm import Question
from sparring.matches.exploit_config import ExploitConfig
from sparring.matches.exploiting import exploit
from sparring.matches.seating import run_arena
from sparring.xiangqi.engine.limits import SearchLimits
from sparring.xiangqi.engine.search import EngineSearch
from tests.builders import BY_TREE, holdem_model, search_model, spec_of, tiny_model


def exercise(model):
    arena = run_arena(model.settings)
    match(spec_of(model), arena.usual_opponent(), games=4, simulations=2)
    return model.settings.build_algorithm(), model.predictor("cpu")


def main():
    algorithm, predictor = exercise(tiny_model())
    algorithm.analyse(predictor, Question("", ["b0c2", "b9c7", "c2b0", "c7b9"] * 2, 4))
    EngineSearch(predictor, 1).warm_up(SearchLimits())
    actor, trainer = algorithm.actor(predictor, [0]), algorithm.trainer(None, "cpu", 0)
    while not trainer.can_train():
        if experience := actor.step():
            trainer.ingest(experience.arrays)
    trainer.train()
    by_tree = tiny_model(BY_TREE).settings.build_algorithm()
    by_tree.actor(predictor, [0]).step()

    algorithm, predictor = exercise(model := holdem_model())
    algorithm.actor(predictor, [0], lambda: (1, 0, 0)).step()
    exploit(run_arena(model.settings), spec_of(model), ExploitConfig(hands=4))
    search_model()
    for board, bits in (("Ks9h5d2c", 32), ("Ks9h5d", 32), ("Ks9h5d", 16)):
        solve(board, pot=2, stack=2, ranges=["AA", "QQ"], target=1, bits=bits).at([])


if __name__ == "__main__":
    main()
