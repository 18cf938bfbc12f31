"""How networks see a hold'em decision.

An observation is 63 bytes: the node of the betting tree, which is the whole history, and a view.
A view is the player's visible cards and what the card model made of them.
"""

import math
from typing import TYPE_CHECKING

import numpy as np

from sparring.games.hidden import Part
from sparring.games.repeats import distinct
from sparring.holdem.cards.deck import COUNTS, UNSEEN, mask_of, ranks_in
from sparring.holdem.cards.equity import BINS
from sparring.holdem.rules.betting import ACTED, ACTOR, PUT, STREET, Betting
from sparring.holdem.rules.tree import Tree
from sparring.kernels.arrays import Array, Arrays, Floats, Ints
from sparring.kernels.compiled import kernel
from sparring.runtime.predictor import Predictor, predict_rows

if TYPE_CHECKING:
    import torch

    from sparring.holdem.blueprint.device_features import DeviceFeatures

CARD_MODEL = "cards"

# Where the parts of an observation begin.
VISIBLE, TAIL_PROBS = 4, 11
EQUITY = TAIL_PROBS + BINS
OBSERVATION_SIZE = EQUITY + 2

# Where the groups of features begin.
F_TAIL_SHARES, F_EQUITY = 0, BINS
F_RANKS = F_EQUITY + 2  # [hole, flop, turn, river] x rank
F_SUITS = F_RANKS + 4 * 13  # suit x [hole, flop, turn, river]
F_STREET = F_SUITS + 4 * 4
F_TABLE = F_STREET + 4
F_RAISES = F_TABLE + 7  # street x [mine, theirs] x [how many, how large]
F_HISTORY = F_RAISES + 4 * 2 * 2  # street x turn to act x [taken, how large]

GROUP_STARTS = (0, 2, 5, 6, 7)  # of the hole, flop, turn and river, in the visible cards
# The cards themselves single out a deal, so they are kept faint beside what generalises.
CARD_WEIGHT = 0.25

NODES_AT_ONCE = 16_384


def views_of(visible_cards: Array, predictor: Predictor) -> Array:
    return views_from(visible_cards, predict_rows(predictor, CARD_MODEL, visible_cards))


def views_from(visible_cards: Array, outputs: Arrays) -> Array:
    """Given the card model's outputs."""
    tail_probs = np.cumsum(outputs["histograms"][:, ::-1], axis=1)[:, ::-1]
    equities = np.rint(outputs["equities"].clip(0, 1) * 0xFFFF).astype("<u2")
    quantised = np.rint(tail_probs.clip(0, 1) * 0xFF).astype(np.uint8)
    return np.hstack([visible_cards, quantised, equities[:, None].view(np.uint8)])


def strength_features(views: Array) -> Floats:
    """The features that come from the card model, without those of the cards themselves."""
    features = np.empty((len(views), F_RANKS), np.float32)
    _describe_strengths(views, features)
    return features


def views_in(observations: Array) -> Array:
    return observations[:, VISIBLE:]


def visible_cards_in(views: Array) -> Array:
    return views[:, : TAIL_PROBS - VISIBLE]


def observations_of(nodes: Ints, views: Array) -> Array:
    return np.hstack([nodes.astype("<u4")[:, None].view(np.uint8), views])


class HoldemEncoding:
    observation_size = OBSERVATION_SIZE
    observation_dtype: type[np.generic] = np.uint8

    def __init__(self, betting: Betting, tree: Tree) -> None:
        self._tree = tree
        self._stack = betting.effective_stack
        self._turns = int(tree.states[:, ACTED].max()) + 1
        self.num_actions = betting.num_choices
        self.num_features = F_HISTORY + 4 * self._turns * 2
        self._actors = tree.states[:, ACTOR].astype(np.int8)
        self._on_devices: dict[torch.device, DeviceFeatures] = {}

    def accepts(self, observations: Array) -> bool:
        return _are_possible(observations, len(self._actors))

    def players(self, observations: Array) -> Array:
        return self._actors.take(nodes_in(observations))

    def features(self, observations: Array) -> Floats:
        features = np.zeros((len(observations), self.num_features), np.float32)
        _describe_views(observations, features)
        _describe_betting(self._tree, self._stack, self._turns, nodes_in(observations), features)
        return features

    def parts(self, observations: Array) -> list[Part]:
        """A traversal shows each view at many nodes, and each node under many deals."""
        words = np.zeros((len(observations), math.ceil(OBSERVATION_SIZE / 8)), np.int64)
        words.view(np.uint8)[:, VISIBLE:OBSERVATION_SIZE] = observations[:, VISIBLE:]
        first, view_rows = distinct(words)
        views = np.zeros((len(first), F_STREET), np.float32)
        _describe_views(observations.take(first, axis=0), views)
        nodes = nodes_in(observations)
        first, node_rows = distinct(nodes)
        return [Part(views, view_rows), Part(self._betting_features(nodes[first]), node_rows)]

    def device_features(self, device: "torch.device") -> "DeviceFeatures":
        from sparring.holdem.blueprint.device_features import DeviceFeatures

        if device not in self._on_devices:  # inference asks for every weight version
            nodes = np.arange(len(self._actors))
            blocks = np.array_split(nodes, math.ceil(len(nodes) / NODES_AT_ONCE))
            table = np.concatenate([self._betting_features(block).copy() for block in blocks])
            self._on_devices[device] = DeviceFeatures(table, device)
        return self._on_devices[device]

    def _betting_features(self, nodes: Array) -> Floats:
        features = np.zeros((len(nodes), self.num_features), np.float32)
        _describe_betting(self._tree, self._stack, self._turns, nodes, features)
        return features[:, F_STREET:]


def nodes_in(observations: Array) -> Array:
    return observations[:, :VISIBLE].view("<u4")[:, 0].astype(np.int64)


@kernel
def _are_possible(observations: Array, nodes: int) -> bool:
    strange = 0
    for seen in observations:
        node = 0
        for place in range(VISIBLE):
            node += seen[place] * 256**place
        strange += node >= nodes
        for place in range(VISIBLE, TAIL_PROBS):
            strange += seen[place] > UNSEEN
    return strange == 0


@kernel
def _describe_views(observations: Array, features: Floats) -> None:
    for row in range(len(observations)):
        _describe_strength(observations[row, TAIL_PROBS:], features[row])
        _describe_cards(observations[row, VISIBLE:TAIL_PROBS], features[row])


@kernel
def _describe_strengths(views: Array, features: Floats) -> None:
    for row in range(len(views)):
        _describe_strength(views[row, TAIL_PROBS - VISIBLE :], features[row])


@kernel
def _describe_strength(quantised: Array, out: Floats) -> None:
    for index in range(BINS):
        out[F_TAIL_SHARES + index] = (quantised[index] - 127.5) / 510
    equity = (quantised[BINS] + 256 * quantised[BINS + 1]) / 0xFFFF
    out[F_EQUITY] = 4 * equity - 2
    out[F_EQUITY + 1] = -0.5 * math.log(1.005 - equity)  # big pots turn on the last percent


@kernel
def _describe_cards(visible: Array, out: Floats) -> None:
    """Suits are listed by how they lie in the hand, so that renaming them changes nothing."""
    keys = (
        _suit_key(visible, 0),
        _suit_key(visible, 1),
        _suit_key(visible, 2),
        _suit_key(visible, 3),
    )
    for group in range(4):
        for index in range(GROUP_STARTS[group], GROUP_STARTS[group + 1]):
            if visible[index] == UNSEEN:
                return
            rank, suit, place = visible[index] // 4, visible[index] % 4, 0
            for other in range(4):
                place += keys[other] > keys[suit]
            out[F_RANKS + 13 * group + rank] += CARD_WEIGHT
            out[F_SUITS + 4 * place + group] += CARD_WEIGHT


@kernel
def _suit_key(visible: Array, suit: int) -> int:
    key = ranks_in(mask_of(visible, 0, 2), suit)
    for group in range(1, 4):
        cards = mask_of(visible, GROUP_STARTS[group], GROUP_STARTS[group + 1])
        key = 4 * key + COUNTS[ranks_in(cards, suit)]
    return 4 * key + suit


@kernel
def _describe_betting(tree: Tree, stack: int, turns: int, nodes: Array, features: Floats) -> None:
    for row in range(len(nodes)):
        node, out = nodes[row], features[row]
        me = tree.states[node, ACTOR]
        _describe_table(tree.states[node], stack, out)
        while node:
            before, after = tree.states[tree.parents[node]], tree.states[node]
            actor, street = before[ACTOR], before[STREET]
            highest = max(before[PUT], before[PUT + 1])
            size = math.log(min(after[PUT + actor], stack) / highest) / 2
            turn = F_HISTORY + 2 * (turns * street + before[ACTED])
            out[turn], out[turn + 1] = 0.5, size
            if size > 0:
                tally = F_RAISES + 4 * street + (0 if actor == me else 2)
                out[tally] += 0.5
                out[tally + 1] += size
            node = tree.parents[node]


@kernel
def _describe_table(state: Ints, stack: int, out: Floats) -> None:
    mine = state[PUT + state[ACTOR]]
    stake = min(max(state[PUT], state[PUT + 1]), stack)
    out[F_STREET + state[STREET]] = 1
    out[F_TABLE] = state[ACTOR] - 0.5
    out[F_TABLE + 1] = math.log(stake / stack) / 2 + 1
    out[F_TABLE + 2] = stake / stack
    out[F_TABLE + 3] = mine / stack
    out[F_TABLE + 4] = 2 * (stake - mine) / stake
    out[F_TABLE + 5] = stake > mine
    out[F_TABLE + 6] = stake == stack
