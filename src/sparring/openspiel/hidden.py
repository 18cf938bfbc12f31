"""Any turn-based, two-player, zero-sum OpenSpiel game that is small enough to traverse."""

import random
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyspiel

from sparring.errors import InputError, quoted
from sparring.games.draws import hashed
from sparring.games.hidden import ENDED, Decisions, Part, Steps, whole
from sparring.games.repeats import distinct
from sparring.kernels.arrays import Array, Floats, Ints, pick
from sparring.openspiel.loading import load_spiel, quiet_stderr, shared_flaw
from sparring.openspiel.tree import CHANCE, TERMINAL, SpielTree
from sparring.runtime.predictor import Predictor

if TYPE_CHECKING:
    import torch

MAX_TRAVERSAL = 100_000
MAX_ACTIONS, MAX_TENSOR = 1000, 20_000
PROBES = 100


class Size(NamedTuple):
    """Knuth's estimates, from random lines of play."""

    histories: float
    traversal: float  # decision points in one, by the player who has more


class SpielEncoding:
    """An observation is the game's information state tensor, followed by the player to move."""

    observation_dtype: type[np.generic] = np.float16

    def __init__(self, game: Any) -> None:
        self._has_tensor = game.get_type().provides_information_state_tensor
        # With nothing hidden, the board says all that matters.
        size = (
            game.information_state_tensor_size if self._has_tensor else game.observation_tensor_size
        )
        self.observation_size = self.num_features = int(size()) + 1
        self.num_actions: int = game.num_distinct_actions()

    def observe(self, state: Any) -> list[float]:
        tensor = state.information_state_tensor if self._has_tensor else state.observation_tensor
        return [*tensor(), state.current_player()]

    def accepts(self, observations: Array) -> bool:
        return bool(np.isfinite(observations).all() and np.isin(observations[:, -1], (0, 1)).all())

    def players(self, observations: Array) -> Array:
        return observations[:, -1].astype(np.int8)

    def features(self, observations: Array) -> Floats:
        return observations.astype(np.float32)

    def parts(self, observations: Array) -> list[Part]:
        return whole(self.features(observations))

    def device_features(self, device: "torch.device") -> Callable[["torch.Tensor"], "torch.Tensor"]:
        return lambda observations: observations.float()


class SpielGame:
    def __init__(self, name: str) -> None:
        self.name = name
        self.spiel = load_spiel(name)
        try:
            with quiet_stderr():
                if not (flaw := _flaw(self.spiel)):
                    self.encoding = SpielEncoding(self.spiel)
                    self.size = _estimate_size(self.spiel)
                    flaw = _excess(self.encoding, self.size)
        except pyspiel.SpielError as error:
            flaw = f"OpenSpiel fails on it: {' '.join(str(error).split())[:200]}"
        if flaw:
            raise InputError(f"Deep CFR cannot play {quoted(name)}: {flaw}")
        self._per_thread = threading.local()

    def new_tree(self, root: Any = None) -> SpielTree:
        return SpielTree(root or self.spiel.new_initial_state(), self.encoding)

    def deals(
        self, count: int, rng: np.random.Generator, _: Predictor | None = None
    ) -> "SpielDeals":
        tree = getattr(self._per_thread, "tree", None)
        if not tree or tree.is_bulky():
            tree = self._per_thread.tree = self.new_tree()
        return SpielDeals(tree, count, rng)


class SpielDeals:
    """A deal is a seed, which fixes the first chance event of every line, the second, and so on."""

    def __init__(self, tree: SpielTree, count: int, rng: np.random.Generator) -> None:
        self.cards = rng.integers(2**31, size=count, dtype=np.int32)
        self._tree = tree
        self._scale = tree.states[0].get_game().max_utility()

    def start(self) -> Steps:
        return self._settle(np.arange(len(self.cards)), np.zeros(len(self.cards), np.int32))

    def observe(self, deals: Ints, nodes: Ints) -> Decisions:
        tree = self._tree
        first, infosets = distinct(tree.infosets[nodes])
        nodes = nodes[first]
        legal = tree.probs[nodes, : tree.num_actions] > 0
        scales = np.full(legal.shape, self._scale, np.float32)
        observations = tree.observations[tree.infosets[nodes]]
        return Decisions(infosets, observations, tree.movers[nodes], legal, scales)

    def baselines(self, deals: Ints, nodes: Ints) -> Floats:
        return np.zeros((len(nodes), self._tree.num_actions), np.float32)

    def step(self, deals: Ints, nodes: Ints, actions: Array) -> Steps:
        return self._settle(deals, self._tree.descend(nodes, actions))

    def state(self, node: int) -> Any:
        """OpenSpiel's own, which the caller must not change."""
        return self._tree.states[node]

    def _settle(self, deals: Array, nodes: Ints) -> Steps:
        tree = self._tree
        while (rows := np.flatnonzero(tree.movers[nodes] == CHANCE)).size:
            seeds = self.cards[deals[rows]].astype(np.uint64)
            draws = hashed(seeds << 32 | tree.chance_events[nodes[rows]].astype(np.uint64))
            nodes[rows] = tree.descend(nodes[rows], pick(tree.probs[nodes[rows]], draws))
        return Steps(np.where(tree.movers[nodes] == TERMINAL, ENDED, nodes), tree.payoffs[nodes])


def _flaw(game: Any) -> str | None:
    kind, kinds = game.get_type(), pyspiel.GameType
    if flaw := shared_flaw(game):
        return flaw
    if kind.chance_mode == kinds.ChanceMode.SAMPLED_STOCHASTIC:
        return "it draws its own random numbers, so a deal cannot be replayed"
    open_board = kind.information == kinds.Information.PERFECT_INFORMATION
    if not (
        kind.provides_information_state_tensor or (open_board and kind.provides_observation_tensor)
    ):
        return "it has no information state tensor for a network to read"
    if not kind.provides_information_state_string:
        return "it does not name its information states"
    if game.num_distinct_actions() > MAX_ACTIONS:
        return f"it has over {MAX_ACTIONS:,} actions; no-limit hold'em has the preset holdem"
    return None


def _excess(encoding: SpielEncoding, size: Size) -> str | None:
    if encoding.observation_size > MAX_TENSOR:
        return f"its tensor has over {MAX_TENSOR:,} entries"
    if size.traversal > MAX_TRAVERSAL:
        return (
            "a traversal tries every action of one player, which here would visit over "
            f"{MAX_TRAVERSAL:,} decisions"
        )
    return None


def _estimate_size(game: Any) -> Size:
    rng, histories, traversals = random.Random(0), 0.0, [0.0, 0.0]
    for _ in range(PROBES):
        state, width, widths = game.new_initial_state(), 1.0, [1.0, 1.0]
        while not state.is_terminal() and max(traversals) <= MAX_TRAVERSAL:
            actions = state.legal_actions()
            if not state.is_chance_node():
                traversals = [t + w / PROBES for t, w in zip(traversals, widths, strict=True)]
                widths[state.current_player()] *= len(actions)
            width *= len(actions)
            histories += width / PROBES
            state.apply_action(rng.choice(actions))
    return Size(histories, max(traversals))
