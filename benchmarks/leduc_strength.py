"""Leduc after two and ten minutes, beside OpenSpiel's Deep CFR. OpenSpiel measures both."""

import json
import multiprocessing
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pyspiel

from benchmarks.stack import ServiceStack, sparring_json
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
WARM = {"reinitialize_advantage_networks": False}
PEER_TRIES: list[dict[str, Any]] = [  # each gets the first mark, and the best gets the second
    {"num_traversals": 300, "advantage_network_train_steps": 50, **WARM},
    {"num_traversals": 1500, "advantage_network_train_steps": 100, **WARM},
    {"num_traversals": 1500, "advantage_network_train_steps": 400, "learning_rate": 3e-3},
    {"num_traversals": 500, "advantage_network_train_steps": 200, "learning_rate": 1e-2},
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


def peer(changes: dict[str, Any], minutes: float) -> float:
    """It uses one core, and is timed in CPU-seconds, less its start-up and its policy's fit."""
    from open_spiel.python import policy
    from open_spiel.python.pytorch import deep_cfr

    game = pyspiel.load_game(GAME)
    solver = deep_cfr.DeepCFRSolver(game, **PEER | changes)
    fit_policy, solver._learn_strategy_network = solver._learn_strategy_network, lambda: None
    end = time.process_time() + 60 * minutes
    while time.process_time() < end:
        solver.solve()
    fit_policy()
    states = policy.TabularPolicy(game).states
    return exploitability(
        {state.information_state_string(): solver.action_probabilities(state) for state in states}
    )


def _row(folder: Path, minutes: int, theirs: list[float]) -> Row:
    ours, file = [], folder / "policy.json"
    for seed in SEEDS:
        sparring_json("export", folder / str(seed), "--format", "openspiel", "-o", file)
        ours.append(exploitability(json.loads(file.read_text())))
    return Row(
        f"Leduc exploitability after {minutes} minutes, three seeds",
        ", ".join(f"{value:.4f}" for value in ours),
        "OpenSpiel's Deep CFR " + ", ".join(f"{value:.3f}" for value in theirs),
        f"{TARGETS[minutes]}",
        max(ours) <= TARGETS[minutes],
    )


def rows(folder: Path) -> Iterator[Row]:
    short, long = TARGETS
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        tries = pool.starmap(peer, [(changes, short) for changes in PEER_TRIES])
    best = peer(PEER_TRIES[tries.index(min(tries))], long)
    for seed in SEEDS:
        ServiceStack("leduc", folder / str(seed), "--minutes", short, "--seed", seed).wait()
    yield _row(folder, short, tries)
    # The three resume side by side, so each pays a second start-up and has a third of the machine.
    for stack in [
        ServiceStack("leduc", folder / str(seed), "--minutes", long - short) for seed in SEEDS
    ]:
        stack.wait()
    yield _row(folder, long, [best])
