"""Leduc after two and ten minutes, beside OpenSpiel's Deep CFR. OpenSpiel measures both."""

import json
import multiprocessing
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pyspiel

from benchmarks.stack import Stack, sparring_json
from benchmarks.table import Row

GAME = "leduc_poker"
SEEDS = (0, 1, 2)
TARGETS = {2: 0.06, 10: 0.03}  # by minutes

PEER: dict[str, Any] = {
    "policy_network_layers": (64, 64, 64),
    "advantage_network_layers": (64, 64, 64),
    "num_iterations": 1,
    "learning_rate": 1e-3,
    "batch_size_advantage": 1024,
    "batch_size_strategy": 1024,
    "policy_network_train_steps": 3000,
}
PEER_TRIES: list[dict[str, Any]] = [  # it uses one core, so two run at once and the better counts
    {
        "num_traversals": 1000,
        "advantage_network_train_steps": 100,
        "reinitialize_advantage_networks": False,
    },
    {"num_traversals": 1500, "advantage_network_train_steps": 400, "learning_rate": 3e-3},
]


def exploitability(table: Mapping[str, Mapping[Any, float]]) -> float:
    rows = {
        name: [
            (int(action), float(share) / sum(map(float, row.values())))
            for action, share in row.items()
        ]
        for name, row in table.items()
    }
    return float(pyspiel.exploitability(pyspiel.load_game(GAME), rows))


def peer(changes: dict[str, Any], marks: tuple[float, ...] = tuple(TARGETS)) -> list[float]:
    """Its start-up and the fits of its policy are not counted against it."""
    from open_spiel.python import policy
    from open_spiel.python.pytorch import deep_cfr

    game = pyspiel.load_game(GAME)
    solver, spent, figures = deep_cfr.DeepCFRSolver(game, **PEER | changes), 0.0, []
    fit_policy, solver._learn_strategy_network = solver._learn_strategy_network, lambda: None
    for minutes in marks:
        while spent < 60 * minutes:
            started = time.monotonic()
            solver.solve()
            spent += time.monotonic() - started
        solver._reinitialize_policy_network()
        fit_policy()
        states = policy.TabularPolicy(game).states
        table = {s.information_state_string(): solver.action_probabilities(s) for s in states}
        figures.append(exploitability(table))
    return figures


def rows(folder: Path) -> Iterator[Row]:
    with multiprocessing.get_context("spawn").Pool(len(PEER_TRIES)) as pool:
        theirs = [min(figures) for figures in zip(*pool.map(peer, PEER_TRIES), strict=True)]
    done = 0
    for (minutes, target), beside in zip(TARGETS.items(), theirs, strict=True):
        ours = []
        for seed in SEEDS:  # the later figure resumes the run, and so pays for two start-ups
            run, file = folder / str(seed), folder / f"{seed}-{minutes}.json"
            Stack("leduc", run, "--minutes", minutes - done, "--seed", seed).wait()
            sparring_json("export", run, "--format", "openspiel", "-o", file)
            ours.append(exploitability(json.loads(file.read_text())))
        done, figure = minutes, ", ".join(f"{value:.4f}" for value in ours)
        what = f"Leduc exploitability after {minutes} minutes, three seeds"
        yield Row(
            what, figure, f"OpenSpiel's Deep CFR {beside:.3f}", f"{target}", max(ours) <= target
        )
