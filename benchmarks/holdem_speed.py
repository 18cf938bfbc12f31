"""Hold'em traversal through the services, beside plain recursion with the same networks."""

import functools
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyspiel
import torch

from benchmarks.meter import TURNS, Meter
from benchmarks.stack import ServiceStack
from benchmarks.table import Row
from sparring.algorithms.deepcfr.model import ADVANTAGE_NETWORKS
from sparring.algorithms.deepcfr.strategy import match_regrets
from sparring.holdem.blueprint.encoding import observations_of, views_of
from sparring.holdem.cards.deck import STREETS, holes_at, shuffled_deals, visible_cards_of
from sparring.holdem.entry import holdem_of
from sparring.holdem.rules.betting import CALL, ILLEGAL
from sparring.runs.folder import find_model
from sparring.runs.model_file import StoredModel

WARM_ITERATIONS = 10
SERVICE_SECONDS, PLAIN_SECONDS = 5, 1.5


class PlainTraverser:
    """Recursion on OpenSpiel's hold'em with one torch call a node. It is given our card model,
    cached for the deal, our compiled features, and our table of bet sizes."""

    def __init__(self, model: StoredModel) -> None:
        self._game = holdem_of(model.settings.game_entry())
        self._predictor = model.predictor("cpu")
        self._spiel = pyspiel.load_game(pyspiel.hunl_game_string("fullgame"))
        self._networks = [_torch_network(model, name) for name in ADVANTAGE_NETWORKS]
        self._rng = np.random.default_rng(0)
        self._samples: list[Any] = []
        self._traverser = 0

    def traverse_for(self, seconds: float) -> int:
        """Returns the decision nodes visited."""
        self._samples, end = [], time.process_time() + seconds
        while time.process_time() < end:
            deal, self._traverser = shuffled_deals(1, self._rng), 1 - self._traverser
            streets = np.arange(len(STREETS))
            self._cards = deal[0].tolist()
            self._views = [
                views_of(
                    visible_cards_of(holes_at(deal, seat).repeat(4, 0), deal[:, 4:], streets),
                    self._predictor,
                )
                for seat in (0, 1)
            ]
            self._value(self._spiel.new_initial_state(), 0, 0)
        return len(self._samples)

    def _value(self, state: Any, node: int, dealt: int) -> float:
        while state.is_chance_node():
            state.apply_action(self._cards[dealt])
            dealt += 1
        if state.is_terminal():
            return float(state.player_return(self._traverser))
        player, tree, allowed = state.current_player(), self._game.tree, state.legal_actions()
        actions, children = tree.actions[node].tolist(), tree.children[node].tolist()
        legal = np.array([[a != ILLEGAL and (a <= CALL or a <= allowed[-1]) for a in actions]])
        street = max(dealt - 6, 0)
        seen = observations_of(np.array([node]), self._views[player][street : street + 1])
        with torch.inference_mode():
            outputs = self._networks[player](torch.from_numpy(self._game.encoding.features(seen)))
        (probs,) = match_regrets(outputs.numpy(), legal, self._game.scales[node : node + 1])
        if player != self._traverser:
            self._samples.append((seen, probs))
            chosen = int(self._rng.choice(len(probs), p=probs))
            return self._value(state.child(actions[chosen]), children[chosen], dealt)
        values = np.zeros(len(actions))
        for index in np.flatnonzero(legal[0]):
            values[index] = self._value(state.child(actions[index]), children[index], dealt)
        self._samples.append((seen, values - probs @ values))
        return float(probs @ values)


def _torch_network(model: StoredModel, name: str) -> torch.nn.Module:
    weights = {k.partition(".")[2]: torch.tensor(v) for k, v in model.weights.items() if name in k}
    layers: list[torch.nn.Module] = []
    while (key := f"{len(layers)}.weight") in weights:
        layers += [torch.nn.Linear(weights[key].shape[1], len(weights[key])), torch.nn.ReLU()]
    network = torch.nn.Sequential(*layers[:-1])
    network.load_state_dict(weights)
    return network


def rows(run: Path) -> Iterator[Row]:
    with ServiceStack("holdem", run) as stack:

        def count_at_next_barrier() -> float:
            before = stack.status().metrics["decision_nodes"]
            while (now := stack.status().metrics["decision_nodes"]) == before:
                time.sleep(0.02)
            return now

        def traversed(since: float) -> float:
            time.sleep(SERVICE_SECONDS)
            return count_at_next_barrier() - since

        while stack.status().metrics.get("iterations", 0) < WARM_ITERATIONS:
            time.sleep(1)
        stack.save()
        plain = PlainTraverser(find_model(str(run)))
        plain.traverse_for(0.1)
        ours, theirs = Meter(), Meter()
        for _ in range(TURNS):
            count = count_at_next_barrier()
            ours.time(functools.partial(traversed, count), stack.selfplay_cpu_seconds)
            with stack.frozen():
                theirs.time(lambda: plain.traverse_for(PLAIN_SECONDS))
    ratio = ours.rate / theirs.rate
    figure, beside = f"{ours.rate:,.0f} ({ratio:.0f}x)", f"plain recursion {theirs.rate:,.0f}"
    yield Row("Hold'em decision nodes, gRPC and Redis", figure, beside, "60x", ratio >= 60)
