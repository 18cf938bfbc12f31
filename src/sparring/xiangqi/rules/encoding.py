"""How networks see a Xiangqi position.

Stored weights depend on every number here: to change what a feature means, add a model format.
"""

import numpy as np

from sparring.games.game import FEATURES_A_MOVE, Features, Squares
from sparring.kernels.arrays import Actions, Array, Floats, Ints
from sparring.kernels.bitsets import holds, lowest, read, without_lowest
from sparring.kernels.compiled import kernel
from sparring.xiangqi.rules.armies import ARMY_GROUPS, MOST_ARMY_FEATURES, describe_armies
from sparring.xiangqi.rules.attacks import ALL, ENEMY, OWN, AttackMap, map_attacks, new_attack_map
from sparring.xiangqi.rules.board import (
    ADVISOR,
    CANNON,
    CHARIOT,
    ELEPHANT,
    FILES,
    HORSE,
    KINDS,
    NOWHERE,
    NUM_ACTIONS,
    RANKS,
    SQUARES,
    STEPS,
    WORTH,
)
from sparring.xiangqi.rules.general_safety import (
    MOST_SAFETY_FEATURES,
    SAFETY_GROUPS,
    describe_generals,
)
from sparring.xiangqi.rules.notation import HOMES
from sparring.xiangqi.rules.referee import (
    CLOCK_ENTRY,
    CLOCK_LIMIT,
    OBSERVATION_SIZE,
    REPEATS_ENTRY,
)

PIECES = 2 * KINDS  # the mover's kinds, then the opponent's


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
NUM_FEATURES = REPEATED + 1  # the extra features follow
ARMIES = NUM_FEATURES + len(SAFETY_GROUPS)
MOST_ON_ANY_BOARD = 2 * SQUARES + 1 + MOST_SAFETY_FEATURES + MOST_ARMY_FEATURES
GROUPS = np.concatenate(
    [np.arange(THREATS) // SQUARES, PIECES + np.arange(NUM_FEATURES - THREATS) // (2 * KINDS)]
)

# The same for move features. The first is [source and target].
ARRIVALS = int(SLOTS.max()) + 1  # [kind, target]
TRADES = ARRIVALS + KINDS * SQUARES  # [kind, victim, target's cheapest attacker, whether guarded]
ESCAPES = TRADES + KINDS * 8 * 8 * 2  # [kind, source's cheapest attacker, guarded, gives check]
NUM_MOVE_FEATURES = ESCAPES + KINDS * 8 * 2 * 2

MIRROR = np.arange(SQUARES).reshape(RANKS, FILES)[:, ::-1].ravel()
MIRROR_ENTRIES = np.concatenate([MIRROR, [CLOCK_ENTRY, REPEATS_ENTRY]])
MIRROR_ACTIONS = (MIRROR[:, None] * SQUARES + MIRROR).ravel().astype(np.uint16)


# A square's code is its piece plus KINDS, and these where they apply.
CLOCKED, REPEATING = PIECES + 1, 2 * (PIECES + 1)


def _square_codes(observations: Array) -> Array:
    codes = np.empty((len(observations), SQUARES), np.uint8)
    _code_squares(observations, codes)
    return codes.reshape(-1, RANKS, FILES)


def _code_channels() -> Array:
    """The mover's kinds, the opponent's, the clock and repetition."""
    codes = np.arange(2 * REPEATING)
    pieces = codes % CLOCKED - KINDS
    shown = [*range(1, KINDS + 1), *range(-1, -KINDS - 1, -1)]
    columns = [pieces[:, None] == shown, codes % REPEATING >= CLOCKED, codes >= REPEATING]
    return np.column_stack(columns).astype(np.int8)


def _slot_squares() -> Array:
    actions = np.flatnonzero(SLOTS)
    first = 1  # the action from square 0 to square 1, whose slot is 0
    return np.column_stack(np.divmod([first, *actions], SQUARES))


class XiangqiEncoding:
    """An observation is the mover's board, the clock, and how often the position stood before."""

    observation_size = OBSERVATION_SIZE
    observation_dtype: type[np.generic] = np.int8
    num_actions = NUM_ACTIONS
    plane_shape = (PIECES + 2, RANKS, FILES)
    policy_slots = SLOTS
    squares = Squares(_square_codes, _code_channels(), _slot_squares())
    most_features = MOST_ON_ANY_BOARD
    num_move_features = NUM_MOVE_FEATURES

    def __init__(self, *extra_groups: Array) -> None:
        groups = GROUPS
        for family in extra_groups:
            groups = np.append(groups, groups[-1] + 1 + family)
        self.feature_groups = groups.astype(np.int32)

    def has_counts(self) -> bool:
        return False

    def with_extra_features(self, *, endings: bool = False) -> "XiangqiEncoding":
        return XiangqiEncoding(*([SAFETY_GROUPS, ARMY_GROUPS] if endings else [SAFETY_GROUPS]))

    def accepts(self, observations: Array) -> bool:
        return _pieces_exist(observations)

    def features(self, observations: Array, counts: Ints, moves: Actions) -> Features:
        bounds = np.zeros(len(observations) + 1, np.int64)
        active = np.empty(len(observations) * MOST_ON_ANY_BOARD, np.uint16)
        described = np.empty((len(moves), FEATURES_A_MOVE), np.uint16)
        out = bounds, active, described
        _encode(observations, counts, moves, new_attack_map(), len(self.feature_groups), out)
        return Features(bounds, active[: bounds[-1]], described)

    def planes(self, observations: Array) -> Array:
        return self.squares.channels.take(_square_codes(observations), axis=0).transpose(0, 3, 1, 2)

    def mirrored(self, observations: Array, moves: Actions) -> tuple[Array, Actions]:
        return observations.take(MIRROR_ENTRIES, axis=1), MIRROR_ACTIONS.take(moves)

    def material(self, observations: Array) -> Floats:
        boards = observations[:, :SQUARES]
        lead: Floats = (np.sign(boards) * WORTH[np.abs(boards)]).sum(axis=1) / WORTH[CHARIOT]
        return lead


@kernel
def _pieces_exist(observations: Array) -> bool:
    strange = 0
    for board in observations:
        for square in range(SQUARES):
            strange += (board[square] < -KINDS) | (board[square] > KINDS)
    return strange == 0


@kernel
def piece_index(piece: int) -> int:
    return abs(piece) - 1 + KINDS * (piece < 0)


@kernel
def _code_squares(observations: Array, codes: Array) -> None:
    for row in range(len(observations)):
        board, out = observations[row], codes[row]
        base = KINDS + REPEATING * (board[REPEATS_ENTRY] > 0)
        for square in range(SQUARES):
            out[square] = board[square] + base
        # The clock fills its plane square by square, so that every plane is 0 or 1.
        for square in range(min(board[CLOCK_ENTRY] * SQUARES // CLOCK_LIMIT, SQUARES)):
            out[square] += CLOCKED


@kernel
def _encode(
    observations: Array,
    counts: Array,
    moves: Array,
    seen: AttackMap,
    known: int,
    out: tuple[Array, Array, Array],
) -> None:
    bounds, active, described = out
    start, end = 0, 0
    for row, board in enumerate(observations):
        map_attacks(board, seen)
        end = _describe_pieces(board, seen, active, end)
        end = describe_tensions(board, seen, known, active, end)
        active[end] = REPEATED
        end += board[REPEATS_ENTRY] > 0
        bounds[row + 1] = end
        for index in range(start, start + counts[row]):
            own = described[index]
            own[0], own[1], own[2], own[3] = describe_move(board, seen, moves[index])
        start += counts[row]


@kernel
def _describe_pieces(board: Array, seen: AttackMap, active: Array, end: int) -> int:
    """Appends to `active[:end]`, as the next ones do."""
    pieces = read(seen["pieces"][OWN, ALL]) | read(seen["pieces"][ENEMY, ALL])
    while pieces:
        square, pieces = lowest(pieces), without_lowest(pieces)
        active[end] = piece_index(board[square]) * SQUARES + square
        end += 1
    return end


@kernel
def describe_tensions(board: Array, seen: AttackMap, known: int, active: Array, end: int) -> int:
    """All but the pieces and repetition, for a network that knows so many features."""
    end = _describe_threats(board, seen, active, end)
    if known > NUM_FEATURES:
        end = describe_generals(board, seen, NUM_FEATURES, active, end)
    if known > ARMIES:
        end = describe_armies(seen, ARMIES, active, end)
    return end


@kernel
def _describe_threats(board: Array, seen: AttackMap, active: Array, end: int) -> int:
    attacked = read(seen["pieces"][OWN, ALL]) & read(seen["once"][ENEMY])
    attacked |= read(seen["pieces"][ENEMY, ALL]) & read(seen["once"][OWN])
    while attacked:
        square, attacked = lowest(attacked), without_lowest(attacked)
        side = int(board[square] < 0)
        attacker, guarded = seen["cheapest"][1 - side, square], seen["cheapest"][side, square] != 0
        active[end] = THREATS + (piece_index(board[square]) * KINDS + attacker - 1) * 2 + guarded
        end += 1
    return end


@kernel
def describe_move(board: Array, seen: AttackMap, move: int) -> tuple[int, int, int, int]:
    """The last of its features is odd, counted from ESCAPES, if it gives check directly."""
    source, target = move // SQUARES, move % SQUARES
    kind, victim, cheapest = max(board[source], 1), max(-board[target], 0), seen["cheapest"]
    # The mover itself covers its target, unless it is a cannon that slides there.
    slides = (victim == 0) & (kind == CANNON)
    supported = holds(seen["twice"][OWN], target) | (slides & (cheapest[OWN, target] != 0))
    awaiting, pursuing = cheapest[ENEMY, target], cheapest[ENEMY, source]
    guarded, checks = cheapest[OWN, source] != 0, holds(seen["checking"][OWN, kind], target)
    return (
        SLOTS[move],
        ARRIVALS + (kind - 1) * SQUARES + target,
        TRADES + (((kind - 1) * 8 + victim) * 8 + awaiting) * 2 + supported,
        ESCAPES + (((kind - 1) * 8 + pursuing) * 2 + guarded) * 2 + checks,
    )
