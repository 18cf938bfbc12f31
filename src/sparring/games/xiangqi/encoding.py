"""How networks see a Xiangqi position.

Stored weights depend on every number here: to change what a feature means, add a model format.
"""

import numpy as np

from sparring.arrays import Actions, Array, Floats, Ints
from sparring.compiled import kernel
from sparring.games.game import FEATURES_A_MOVE, Features
from sparring.games.xiangqi.board import (
    ADVISOR,
    CANNON,
    CHARIOT,
    ELEPHANT,
    FILES,
    HORSE,
    HORSE_SOURCES,
    KINDS,
    NOWHERE,
    NUM_ACTIONS,
    RANKS,
    REACH,
    SOLDIER,
    SQUARES,
    STEPS,
    STRIDES,
    find_general,
)
from sparring.games.xiangqi.notation import HOMES
from sparring.games.xiangqi.referee import (
    CLOCK_ENTRY,
    CLOCK_LIMIT,
    OBSERVATION_SIZE,
    REPEATS_ENTRY,
)

PIECES = 2 * KINDS  # the mover's kinds, then the opponent's
CHEAPEST = np.array([(bits & -bits).bit_length() for bits in range(2**KINDS)], np.uint8)
"""The cheapest kind in a set of kinds, or 0."""


def _policy_slots() -> Ints:
    possible = np.zeros((SQUARES, SQUARES), bool)
    for source in range(SQUARES):
        rank, file = divmod(source, FILES)
        possible[source, rank * FILES : (rank + 1) * FILES] = possible[source, file::FILES] = True
        possible[source, source] = False
        for kind in (HORSE, ADVISOR, ELEPHANT):
            if kind == HORSE or source in HOMES[kind]:
                targets = STEPS[kind, source, :, 0]
                possible[source, targets[targets != NOWHERE]] = True
    slots: Ints = ((np.cumsum(possible) - 1) * possible.ravel()).astype(np.int32)
    return slots


SLOTS = _policy_slots()

# Where each family of position features begins. The first is [piece, square].
THREATS = PIECES * SQUARES  # [attacked piece, its cheapest attacker, whether guarded]
REPEATED = THREATS + PIECES * KINDS * 2
NUM_FEATURES = REPEATED + 1

# The same for move features. The first is [source and target].
ARRIVALS = int(SLOTS.max()) + 1  # [kind, target]
TRADES = ARRIVALS + KINDS * SQUARES  # [kind, victim, target's cheapest attacker, whether guarded]
ESCAPES = TRADES + KINDS * 8 * 8 * 2  # [kind, source's cheapest attacker, guarded, gives check]
NUM_MOVE_FEATURES = ESCAPES + KINDS * 8 * 2 * 2

# Rows of the map that is drawn for each position.
OWN_KINDS, ENEMY_KINDS, OWN_COUNT, ENEMY_COUNT, CHECKERS, UNREAD, MAPS = range(7)

MIRROR = np.arange(SQUARES).reshape(RANKS, FILES)[:, ::-1].ravel()
MIRROR_ENTRIES = np.concatenate([MIRROR, [CLOCK_ENTRY, REPEATS_ENTRY]])
MIRROR_ACTIONS = (MIRROR[:, None] * SQUARES + MIRROR).ravel().astype(np.uint16)


class XiangqiEncoding:
    """An observation is the mover's board, the clock, and how often the position stood before."""

    observation_size = OBSERVATION_SIZE
    observation_dtype: type[np.generic] = np.int8
    num_actions = NUM_ACTIONS
    plane_shape = (PIECES + 2, RANKS, FILES)
    policy_slots = SLOTS
    feature_groups = np.concatenate(
        [np.arange(THREATS) // SQUARES, PIECES + np.arange(NUM_FEATURES - THREATS) // (2 * KINDS)]
    ).astype(np.int32)
    num_move_features = NUM_MOVE_FEATURES

    def accepts(self, observations: Array) -> bool:
        return _pieces_exist(observations)

    def features(self, observations: Array, counts: Ints, moves: Actions) -> Features:
        bounds = np.zeros(len(observations) + 1, np.int64)
        active = np.empty(len(observations) * (2 * SQUARES + 1), np.uint16)
        described = np.empty((len(moves), FEATURES_A_MOVE), np.uint16)
        maps = np.empty((MAPS, SQUARES), np.uint8)
        _encode(observations, counts, moves, maps, (bounds, active, described))
        return Features(bounds, active[: bounds[-1]], described)

    def planes(self, observations: Array) -> Array:
        planes = np.zeros((len(observations), PIECES + 2, SQUARES), np.int8)
        _draw_planes(observations, planes)
        return planes.reshape(-1, *self.plane_shape)

    def mirrored(self, observations: Array, moves: Actions) -> tuple[Array, Actions]:
        return observations.take(MIRROR_ENTRIES, axis=1), MIRROR_ACTIONS.take(moves)

    def material(self, observations: Array) -> Floats:
        difference: Floats = np.sign(observations[:, :SQUARES]).sum(axis=1, dtype=np.float32)
        return difference


@kernel
def _pieces_exist(observations: Array) -> bool:
    strange = 0
    for board in observations:
        for square in range(SQUARES):
            strange += (board[square] < -KINDS) | (board[square] > KINDS)
    return strange == 0


@kernel
def _piece_index(piece: int) -> int:
    return piece - 1 if piece > 0 else KINDS - piece - 1


@kernel
def _draw_planes(observations: Array, planes: Array) -> None:
    for row, board in enumerate(observations):
        # The clock fills its plane square by square, so that every plane is 0 or 1.
        filled = board[CLOCK_ENTRY] * SQUARES // CLOCK_LIMIT
        for square in range(SQUARES):
            if board[square] != 0:
                planes[row, _piece_index(board[square]), square] = 1
            planes[row, PIECES, square] = square < filled
            planes[row, PIECES + 1, square] = board[REPEATS_ENTRY] > 0


@kernel
def _encode(
    observations: Array, counts: Array, moves: Array, maps: Array, out: tuple[Array, Array, Array]
) -> None:
    bounds, active, described = out
    start = 0
    for row, board in enumerate(observations):
        _draw_maps(board, maps)
        bounds[row + 1] = _add_position_features(board, maps, active, bounds[row])
        for index in range(start, start + counts[row]):
            _describe_move(board, maps, moves[index], described[index])
        start += counts[row]


@kernel
def _add_position_features(board: Array, maps: Array, active: Array, end: int) -> int:
    for square in range(SQUARES):
        if board[square] == 0:
            continue
        piece, enemy = _piece_index(board[square]), int(board[square] < 0)
        attacker = CHEAPEST[maps[ENEMY_KINDS - enemy, square]]
        guarded = maps[OWN_COUNT + enemy, square] > 0
        active[end] = piece * SQUARES + square
        active[end + 1] = THREATS + (piece * KINDS + attacker - 1) * 2 + guarded
        end += 1 + (attacker != 0)
    active[end] = REPEATED
    return end + int(board[REPEATS_ENTRY] > 0)


@kernel
def _describe_move(board: Array, maps: Array, move: int, out: Array) -> None:
    source, target = move // SQUARES, move % SQUARES
    kind, victim = max(board[source], 1) - 1, max(-board[target], 0)
    # The mover itself covers its target, unless it is a cannon that slides there.
    supported = maps[OWN_COUNT, target] > (victim > 0 or board[source] != CANNON)
    awaiting, pursuing = CHEAPEST[maps[ENEMY_KINDS, target]], CHEAPEST[maps[ENEMY_KINDS, source]]
    guarded, checks = maps[OWN_COUNT, source] > 0, maps[CHECKERS, target] >> kind & 1
    out[0] = SLOTS[move]
    out[1] = ARRIVALS + kind * SQUARES + target
    out[2] = TRADES + ((kind * 8 + victim) * 8 + awaiting) * 2 + supported
    out[3] = ESCAPES + ((kind * 8 + pursuing) * 2 + guarded) * 2 + checks


@kernel
def _draw_maps(board: Array, maps: Array) -> None:
    """For each square: who could capture on it, pins aside, and which kinds would check from it."""
    for row in range(MAPS):
        for square in range(SQUARES):
            maps[row, square] = 0
    for square in range(SQUARES):
        piece = board[square]
        if piece != 0:
            enemy = int(piece < 0)
            _mark(board, piece, square, maps[OWN_KINDS + enemy], maps[OWN_COUNT + enemy])
    general = find_general(board, -1)
    if general == NOWHERE:
        return
    # Lines are symmetric, so these check from wherever they would reach from the general.
    checkers = maps[CHECKERS]
    _mark(board, CHARIOT, general, checkers, maps[UNREAD])
    _mark(board, CANNON, general, checkers, maps[UNREAD])
    for step in HORSE_SOURCES[general]:
        if step[0] != NOWHERE and board[step[1]] == 0:
            checkers[step[0]] |= 1 << (HORSE - 1)
    for square in (general - FILES, general - 1, general + 1):
        checkers[square] |= 1 << (SOLDIER - 1)


@kernel
def _mark(board: Array, piece: int, source: int, kinds: Array, count: Array) -> None:
    kind = abs(piece)
    bit = 1 << (kind - 1)
    if kind == CHARIOT or kind == CANNON:
        for line in range(4):
            target, armed = source, kind == CHARIOT
            for _ in range(REACH[source, line]):
                target += STRIDES[line]
                kinds[target] |= bit * armed
                count[target] += armed
                if board[target] != 0:
                    if armed:
                        break
                    armed = True
        return
    origin, way = (0, 1) if piece > 0 else (SQUARES - 1, -1)
    for step in STEPS[kind, origin + way * source]:
        if step[0] == NOWHERE:
            break
        if step[1] == NOWHERE or board[origin + way * step[1]] == 0:
            kinds[origin + way * step[0]] |= bit
            count[origin + way * step[0]] += 1
