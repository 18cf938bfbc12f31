"""The sparse network, one position at a time.

The first layer is in 16-bit integers. Its sum over the pieces is kept from each side's view and
updated by each move; the other features are added afresh. Only the units that are above zero reach
the second layer, and the policy's half of that is computed only where moves must be ordered.
"""

from typing import NamedTuple

import numpy as np

from sparring.kernels.arrays import Array, aligned
from sparring.kernels.bitsets import trailing_zeros
from sparring.kernels.compiled import kernel, rare_kernel
from sparring.kernels.lanes import (
    Lanes,
    as_floats,
    if_above,
    lane_sum,
    loader,
    positive_bits,
    spreader,
    store,
)
from sparring.networks.sparse.embeddings import LEAK, POLICY_WIDTH, VALUE_WIDTH
from sparring.networks.sparse.forward import SparseForward
from sparring.xiangqi.rules.attacks import AttackMap
from sparring.xiangqi.rules.board import CANNON, CHARIOT, HORSE, SQUARES
from sparring.xiangqi.rules.encoding import (
    ESCAPES,
    REPEATED,
    describe_move,
    describe_tensions,
    piece_index,
)
from sparring.xiangqi.rules.notation import START_FEN, parse_fen

assert POLICY_WIDTH == VALUE_WIDTH

PIECE = 500  # the score of being a horse, a cannon or a chariot ahead at the start, on average
LEAST_PIECE = 0.15  # before the tanh, for a network that has yet to learn what a piece is worth
MOST_FEATURES = 99  # 32 pieces, a threat on each, up to 15 for each general, and 5 for the armies
MOST_SUM = 32_000
NOTHING = REPEATED  # the search judges repetition itself, so that row is free to hold zeros
MOVER, OTHER, TOTAL = range(3)  # the rows of a position's sums
QUERY, VALUE, OUTPUT, OUTPUT_BIAS, MOVE_SCALE = range(5)  # the rows of `Network.vectors`
STRIP, WORD = 128, 64  # units that are summed at once, and that are tested at once

load_strip, load_word = loader(STRIP), loader(WORD)
load_head, spread_head = loader(VALUE_WIDTH), spreader(VALUE_WIDTH)


class Network(NamedTuple):
    """W is the width, padded to whole strips."""

    features: Array  # [features, W] int16
    bias: Array  # [W] int16
    hidden: Array  # [2, W, 32], for the policy's query and for the value
    vectors: Array  # [5, 32]
    moves: Array  # [move features, 32] int16
    score_scale: Array  # [1]; a score is the value head's output before its tanh, times this


def quantised(forward: SparseForward) -> Network:
    padding = (0, -len(forward.floor) % STRIP)
    table, bias = np.pad(forward.table, ((0, 0), padding)), np.pad(-forward.floor, padding)
    hidden = np.pad(forward.hidden, (padding, (0, 0)))
    # Each unit has its own scale, at which no position can overflow it.
    scale = MOST_SUM / np.maximum(MOST_FEATURES * np.abs(table).max(axis=0) + np.abs(bias), 1e-6)
    features = np.rint(table * scale).astype(np.int16)
    features[NOTHING] = 0
    heads = (hidden / scale[:, None]).reshape(-1, 2, VALUE_WIDTH).swapaxes(0, 1)
    move_scale = MOST_SUM / np.maximum(4 * np.abs(forward.moves).max(axis=0), 1e-6)
    score_scale = PIECE / max(_worth_of_a_piece(forward), LEAST_PIECE)

    vectors = np.zeros((5, VALUE_WIDTH), np.float32)
    vectors[[QUERY, VALUE]] = (forward.hidden_bias + forward.floor @ forward.hidden).reshape(2, -1)
    vectors[OUTPUT] = score_scale * forward.value_weight
    vectors[OUTPUT_BIAS] = score_scale * forward.value_bias / VALUE_WIDTH
    vectors[MOVE_SCALE] = 1 / move_scale
    return Network(
        aligned(features),
        np.rint(bias * scale).astype(np.int16),
        aligned(heads.astype(np.float32)),
        vectors,
        aligned(np.rint(forward.moves * move_scale).astype(np.int16)),
        np.array([score_scale], np.float32),
    )


def _worth_of_a_piece(forward: SparseForward) -> float:
    start = parse_fen(START_FEN).board
    squares = np.flatnonzero(np.isin(np.abs(start), (HORSE, CANNON, CHARIOT)))
    observations = np.tile(np.pad(start, (0, 2)), (len(squares), 1))
    observations[np.arange(len(squares)), squares] = 0
    _, values = forward(observations, np.zeros(len(squares), np.int32), np.zeros(0, np.uint16))
    before_tanh = np.arctanh(values.clip(-0.999, 0.999))
    return float(np.mean(before_tanh * -np.sign(start[squares])))


@rare_kernel
def sum_pieces(network: Network, board: Array, sums: Array) -> None:
    """From both views, afresh."""
    for unit, bias in enumerate(network.bias):
        sums[MOVER, unit] = sums[OTHER, unit] = bias
    for square in range(SQUARES):
        if board[square]:
            for view in range(2):
                row = piece_feature(board[square], square, view)
                for unit in range(0, len(network.bias), STRIP):
                    added = load_strip(network.features, row, unit)
                    store(sums, view, unit, load_strip(sums, view, unit) + added)


@kernel
def piece_feature(piece: int, square: int, view: int) -> int:
    """Of a piece on the mover's board."""
    if view == OTHER:
        piece, square = -piece, SQUARES - 1 - square
    return piece_index(piece) * SQUARES + square if piece else NOTHING


@kernel
def update_sums(
    features: Array, rows: tuple[int, int, int], view: int, before: Array, after: Array
) -> None:
    """One view before a move, which is the other view after it."""
    reached, left, taken = rows
    for unit in range(0, features.shape[1], STRIP):
        total = load_strip(before, view, unit) + load_strip(features, reached, unit)
        total = total - load_strip(features, left, unit) - load_strip(features, taken, unit)
        store(after, 1 - view, unit, total)


@rare_kernel
def activate(features: Array, board: Array, seen: AttackMap, listed: Array, sums: Array) -> None:
    """Sets the TOTAL of the sums from the MOVER's. `listed` is scratch."""
    count = describe_tensions(board, seen, len(features), listed, 0)
    for unit in range(0, features.shape[1], STRIP):
        total = load_strip(sums, MOVER, unit)
        for feature in listed[:count]:
            total += load_strip(features, feature, unit)
        store(sums, TOTAL, unit, total)


@kernel
def _second_layer(network: Network, head: int, sums: Array) -> Lanes:
    total, weights = load_head(network.vectors, head, 0), network.hidden[head]
    for start in range(0, sums.shape[1], WORD):
        firing = positive_bits(load_word(sums, TOTAL, start))
        while firing:
            unit = start + trailing_zeros(firing)
            total += spread_head(sums[TOTAL, np.uint64(unit)]) * load_head(weights, unit, 0)
            firing &= firing - 1
    return total


@kernel
def value_head(network: Network, sums: Array) -> int:
    units = _second_layer(network, VALUE, sums)
    levels = if_above(units, spread_head(0), units, spread_head(LEAK) * units)
    terms = levels * load_head(network.vectors, OUTPUT, 0)
    return int(lane_sum(terms + load_head(network.vectors, OUTPUT_BIAS, 0)))


@kernel
def policy_head(
    network: Network, sums: Array, board: Array, seen: AttackMap, out: tuple[Array, Array, Array]
) -> None:
    """`out` holds the moves, and takes each one's logit and whether it gives check directly."""
    moves, logits, checks = out
    query = _second_layer(network, QUERY, sums) * load_head(network.vectors, MOVE_SCALE, 0)
    for index, move in enumerate(moves):
        slot, arrival, trade, escape = describe_move(board, seen, move)
        total = load_head(network.moves, slot, 0) + load_head(network.moves, arrival, 0)
        total += load_head(network.moves, trade, 0) + load_head(network.moves, escape, 0)
        logits[index], checks[index] = lane_sum(query * as_floats(total)), (escape - ESCAPES) & 1
