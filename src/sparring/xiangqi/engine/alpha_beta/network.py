"""The sparse network, one position at a time.

The first layer is in 16-bit integers. Its sum over the pieces is kept from each side's view and
updated by each move; the threats and any extra features are added afresh. Only the units that are
above zero reach the second layer, and the policy's half of that is computed only where moves must
be ordered.
"""

from typing import NamedTuple

import numpy as np

from sparring.games.game import FEATURES_A_MOVE
from sparring.kernels.arrays import Array, aligned
from sparring.kernels.compiled import kernel, vector_kernel
from sparring.kernels.simd import (
    COLUMNS,
    LANES,
    add_weighted_rows,
    positive_bits,
    trailing_zeros,
)
from sparring.networks.sparse.embeddings import LEAK, POLICY_WIDTH, VALUE_WIDTH
from sparring.networks.sparse.forward import SparseForward
from sparring.xiangqi.rules.attacks import AttackMap, map_attacks, new_attack_map
from sparring.xiangqi.rules.board import KINDS, SQUARES
from sparring.xiangqi.rules.encoding import (
    ESCAPES,
    NUM_FEATURES,
    REPEATED,
    describe_move,
    describe_piece,
)
from sparring.xiangqi.rules.general_safety import describe_generals

assert POLICY_WIDTH == VALUE_WIDTH == COLUMNS

SCORE_SCALE = 1000  # a score is the value head's output before its tanh, times this
MOST_FEATURES = 96  # 32 pieces, a threat on each, and up to 15 extra features for each general
NOTHING = REPEATED  # the search judges repetition itself, so that row is free to hold zeros


class Network(NamedTuple):
    """W is the width, padded to whole vectors."""

    features: Array  # [features, W] int16
    bias: Array  # [W] int16
    hidden: Array  # [2, W, 32], for the policy's query and for the value
    hidden_bias: Array  # [2, 32]
    value: Array  # [33], its weights and then its bias
    moves: Array  # [move features, 32]


class Activations(NamedTuple):
    """What `activate` found in one position, for the heads to read."""

    attacks: AttackMap
    sums: Array  # [W] int16
    units: Array  # [W], those above zero
    levels: Array  # [W], how far
    features: Array  # scratch
    hidden: Array  # [32], scratch


def quantised(forward: SparseForward) -> Network:
    padding = (0, -len(forward.floor) % LANES)
    table, bias = np.pad(forward.table, ((0, 0), padding)), np.pad(-forward.floor, padding)
    hidden = np.pad(forward.hidden, (padding, (0, 0)))
    # Each unit has its own scale, at which no position can overflow it.
    scale = 32_000 / np.maximum(MOST_FEATURES * np.abs(table).max(axis=0) + np.abs(bias), 1e-6)
    features = np.rint(table * scale).astype(np.int16)
    features[NOTHING] = 0
    heads = (hidden / scale[:, None]).reshape(-1, 2, COLUMNS).swapaxes(0, 1)
    return Network(
        aligned(features),
        np.rint(bias * scale).astype(np.int16),
        aligned(heads.astype(np.float32)),
        (forward.hidden_bias + forward.floor @ forward.hidden).reshape(2, COLUMNS),
        SCORE_SCALE * np.append(forward.value_weight, forward.value_bias),
        forward.moves,
    )


def new_activations(width: int) -> Activations:
    return Activations(
        new_attack_map(),
        np.zeros(width, np.int16),
        np.zeros(width, np.int32),
        np.zeros(width, np.int16),
        np.zeros(MOST_FEATURES, np.uint16),
        np.zeros(COLUMNS, np.float32),
    )


def piece_sums(network: Network, board: Array) -> Array:
    """[2, W], from the view of the side to move and from the other's."""
    sums = []
    for view in (board, -board[::-1]):
        squares = np.flatnonzero(view)
        pieces = np.abs(view[squares]).astype(np.int64) - 1 + KINDS * (view[squares] < 0)
        sums.append(network.bias + network.features[pieces * SQUARES + squares].sum(axis=0))
    return np.array(sums, np.int16)


@kernel
def update_sums(features: Array, board: Array, move: int, before: Array, after: Array) -> None:
    """For a move that has yet to be made on the board. The two views change places."""
    source, target = move // SQUARES, move % SQUARES
    mover, victim = board[source] - 1, -board[target] - 1
    taken = (KINDS + victim) * SQUARES + target if victim >= 0 else NOTHING
    left, reached = mover * SQUARES + source, mover * SQUARES + target
    _shift(before[0], features[reached], features[left], features[taken], after[1])
    last = (KINDS + mover + 1) * SQUARES - 1
    taken = (victim + 1) * SQUARES - 1 - target if victim >= 0 else NOTHING
    _shift(before[1], features[last - target], features[last - source], features[taken], after[0])


@kernel
def _shift(before: Array, added: Array, removed: Array, taken: Array, after: Array) -> None:
    for unit in range(len(after)):
        after[unit] = before[unit] + added[unit] - removed[unit] - taken[unit]


@vector_kernel
def activate(features: Array, board: Array, sums: Array, out: Activations) -> int:
    """Returns the number of units above zero. `sums` is the mover's view of the pieces."""
    attacks, listed, total, threats = out.attacks, out.features, out.sums, 0
    for square in attacks.pieces[: map_attacks(board, attacks)]:
        end = describe_piece(board[square], square, attacks.tallies, listed, threats)
        listed[threats] = listed[threats + 1]
        threats = end - 1
    if len(features) > NUM_FEATURES:
        threats = describe_generals(board, attacks, NUM_FEATURES, listed, threats)
    for unit in range(len(total)):
        total[unit] = sums[unit]
    for feature in listed[:threats]:
        row = features[feature]
        for unit in range(len(total)):
            total[unit] += row[unit]
    count = 0
    for start in range(0, len(total), LANES):
        bits = positive_bits(total, start)
        while bits:
            unit = start + trailing_zeros(bits)
            out.units[count], out.levels[count] = unit, total[unit]
            count, bits = count + 1, bits & (bits - 1)
    return count


@vector_kernel
def value_head(network: Network, seen: Activations, count: int) -> int:
    hidden, total = seen.hidden, network.value[COLUMNS]
    for unit in range(COLUMNS):
        hidden[unit] = network.hidden_bias[1, unit]
    add_weighted_rows(network.hidden[1], seen.units, seen.levels, hidden, count)
    for unit in range(COLUMNS):
        total += network.value[unit] * max(hidden[unit], np.float32(LEAK) * hidden[unit])
    return int(total)


@vector_kernel
def policy_head(
    network: Network, seen: Activations, count: int, board: Array, out: tuple[Array, Array, Array]
) -> None:
    """`out` holds the moves, and takes each one's logit and whether it gives check directly."""
    moves, logits, checks = out
    query, described = seen.hidden, seen.features[:FEATURES_A_MOVE]
    for unit in range(COLUMNS):
        query[unit] = network.hidden_bias[0, unit]
    add_weighted_rows(network.hidden[0], seen.units, seen.levels, query, count)
    for index, move in enumerate(moves):
        describe_move(board, seen.attacks.tallies, move, described)
        a, b = network.moves[described[0]], network.moves[described[1]]
        c, d = network.moves[described[2]], network.moves[described[3]]
        logit = np.float32(0)
        for unit in range(COLUMNS):
            logit += query[unit] * (a[unit] + b[unit] + c[unit] + d[unit])
        logits[index], checks[index] = logit, (described[3] - ESCAPES) & 1
