"""The card model and the average policy, for every hole at once."""

import functools
import math
from typing import Dict, List, Sequence

import numpy as np

from .betting import RIVER, STACK, State, Step
from .cards import (
    CATEGORY_SHIFT,
    COUNTS,
    HOLES,
    STRAIGHTS,
    TOPS,
    Array,
    Board,
    by_suit,
    standings,
    strengths,
)

BINS, STEPS, CARD_WEIGHT = 50, 16, 0.25
VIEW_FEATURES, STATE_FEATURES = BINS + 2 + 4 * 13 + 4 * 4, 4 + 7 + 4 * 2 * 2
HIGH, LOW = (HOLES // 4).T
RANKS: Array = np.eye(13)


class Networks:
    def __init__(self, weights: Dict[str, Array]) -> None:
        self._weights = weights
        self._views = functools.lru_cache(maxsize=4)(self._view_features)

    def policy(self, board: Board, path: Sequence[Step], state: State, places: List[int]) -> Array:
        """[holes, places], in the state that the path leads to."""
        turns = (self._weights["policy.0.weight"].shape[1] - VIEW_FEATURES - STATE_FEATURES) // 8
        betting = np.tile(_betting_features(path, state, turns), (len(HOLES), 1))
        return _softmax(self._forward("policy", [self._views(board), betting])[:, places])

    def _forward(self, name: str, features: List[Array]) -> Array:
        values, layer = np.column_stack(features).astype(np.float32), 0
        while f"{name}.{layer}.weight" in self._weights:
            values = np.maximum(values, 0) if layer else values
            values = values @ self._weights[f"{name}.{layer}.weight"].T
            values, layer = values + self._weights[f"{name}.{layer}.bias"], layer + 2
        return values

    def _view_features(self, board: Board) -> Array:
        if len(board) == 5:
            equities = standings(board).astype(np.float32)
            histograms = np.eye(BINS)[np.minimum(equities * BINS, BINS - 1).astype(int)]
        else:
            suited = HOLES[:, 0] % 4 == HOLES[:, 1] % 4
            classes = np.where(suited, 13 * HIGH + LOW, 13 * LOW + HIGH)
            histograms = self._weights["cards.preflop"][classes]
            if board:
                histograms = _softmax(self._forward("cards", _card_features(board)))
            equities = histograms @ ((np.arange(BINS) + 0.5) / BINS)
        tails = np.rint(np.cumsum(histograms[:, ::-1], axis=1)[:, ::-1].clip(0, 1) * 0xFF)
        equities = np.rint(equities.clip(0, 1) * 0xFFFF) / 0xFFFF
        return np.column_stack([(tails - 127.5) / 510, *_spread(equities), *_faint_cards(board)])


def _softmax(logits: Array) -> Array:
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


def _spread(equities: Array) -> List[Array]:
    return [4 * equities - 2, -0.5 * np.log(1.005 - equities)]


def _for_all(row: Array) -> Array:
    return np.tile(row, (len(HOLES), 1))


def _faint_cards(board: Board) -> List[Array]:
    """The ranks of the hole, flop, turn and river, and their suits in a canonical order."""
    groups = [HOLES] + [_for_all(np.array(c, int)) for c in (board[:3], board[3:4], board[4:])]
    ranks = np.hstack([RANKS[group // 4].sum(axis=1) for group in groups])
    counts = np.stack([COUNTS[by_suit(group)] for group in groups], axis=2)  # [holes, suit, group]
    keys = 256 * by_suit(HOLES) + counts[:, :, 1:] @ [64, 16, 4] + np.arange(4)
    suits = counts[np.arange(len(HOLES))[:, None], np.argsort(-keys, axis=1)]
    return [CARD_WEIGHT * ranks, CARD_WEIGHT * suits.reshape(len(HOLES), -1)]


def _card_features(board: Board) -> List[Array]:
    mine, common, now = by_suit(HOLES), by_suit(board), standings(board)
    shown, categories = np.bitwise_or.reduce(common), np.eye(9)
    held, bits = 2**HIGH | 2**LOW, 2 ** np.arange(13)
    in_hole, drawing = held[:, None] & bits > 0, COUNTS[mine | common] >= 4
    return [
        np.full(len(HOLES), len(board) - 3),
        *_spread(now),
        np.clip(now[:, None] * STEPS - np.arange(STEPS), 0, 1) - 0.5,
        categories[strengths(mine | common) >> CATEGORY_SHIFT],
        _for_all(categories[strengths(common[None])[0] >> CATEGORY_SHIFT]),
        RANKS[HIGH],
        RANKS[LOW],
        _for_all(RANKS[np.array(board) // 4].sum(axis=0)),
        np.eye(15)[5 * COUNTS[mine] + COUNTS[common]].sum(axis=1),
        np.log2(np.maximum((TOPS[1][mine] * drawing).max(axis=1), 1)) / 12,
        np.minimum((STRAIGHTS[(held | shown)[:, None] | bits] > 0).sum(axis=1), 3),
        np.full(len(HOLES), (STRAIGHTS[shown | bits] > 0).sum()),
        (in_hole & (bits > shown)).sum(axis=1),
        in_hole @ COUNTS[shown >> np.arange(13)] / 4,
    ]


def _betting_features(path: Sequence[Step], state: State, turns: int) -> Array:
    raises, history = np.zeros((RIVER + 1, 2, 2)), np.zeros((RIVER + 1, turns, 2))
    for before, action in path:
        size = math.log(max(action, before.top) / before.top) / 2
        history[before.street, min(before.acted, turns - 1)] = 0.5, size
        if size > 0:
            raises[before.street, int(before.actor != state.actor)] += 0.5, size
    stake, mine = state.top, state.put[state.actor]
    table = [state.actor - 0.5, math.log(stake / STACK) / 2 + 1, stake / STACK, mine / STACK]
    table += [2 * (stake - mine) / stake, stake > mine, stake == STACK]
    return np.concatenate([np.eye(RIVER + 1)[state.street], table, raises.ravel(), history.ravel()])
