"""The line that one thread is searching: a frame, a board and a list of moves for each ply."""

from typing import NamedTuple

import numpy as np

from sparring.kernels.arrays import Array, aligned_zeros
from sparring.kernels.compiled import kernel, rare_kernel
from sparring.xiangqi.engine.alpha_beta.network import MOST_FEATURES
from sparring.xiangqi.engine.alpha_beta.table import expect
from sparring.xiangqi.rules.attacks import ATTACK_MAP
from sparring.xiangqi.rules.board import (
    CANNON,
    CHARIOT,
    HORSE,
    KINDS,
    NUM_ACTIONS,
    SOLDIER,
    SQUARES,
    copy_board,
    find_general,
    turn_board,
    turn_move,
)
from sparring.xiangqi.rules.moves import ROOM, in_check, may_check
from sparring.xiangqi.rules.referee import CLOCK_LIMIT, KEYS, PLY, REMEMBERED, blame

MAX_PLY = 96
ROOT = REMEMBERED  # its place in `plies`, after the game's own history
NO_MOVE = 0

MAX_STATIC = 8000
RULE_WIN = 9000  # by perpetual check or chase. It depends on the path, so it is no mate
MATE = 30_000  # less the plies to it
MATE_BOUND = MATE - 2 * MAX_PLY
INFINITE = 31_000
UNKNOWN = 32_000

BLACK_KEY = 0x2545F4914F6CDD1D
CORRECTION_KEYS = np.uint64(2**14)
MAJOR_KEYS = (
    KEYS * np.isin(np.abs(np.arange(-KINDS, KINDS + 1)), range(HORSE, CHARIOT + 1))[:, None]
)

# A side's force counts its soldiers in the low bits, and its horses, cannons and chariots above.
MAJOR = 16
FORCES = np.zeros(KINDS + 1, np.uint8)
FORCES[SOLDIER], FORCES[[HORSE, CANNON, CHARIOT]] = 1, MAJOR

FRAME = np.dtype(
    [
        # The position
        ("majors", "u8"),  # the key of the mover's horses, cannons and chariots alone
        ("their_majors", "u8"),
        ("reach", "i4"),  # plies back to the last capture or null move
        *((name, "u1") for name in ("force", "their_force", "general", "their_general")),
        ("in_check", "?"),
        ("summed", "u1", (2,)),  # whether each view's sum is up to date
        *((name, "?") for name in ("is_mapped", "is_activated")),
        # Its search
        *((name, "?") for name in ("is_pv", "was_pv", "improving", "is_ordered")),
        ("has_hint", "?"),  # the table's move is to be searched first
        *((name, "i4") for name in ("alpha", "beta", "depth", "best")),
        *((name, "i4") for name in ("static", "raw_static")),
        *((name, "u2") for name in ("move", "best_move", "table_move", "killer")),
        *((name, "i4") for name in ("child_depth", "stage", "line_length")),
        ("listed", "i4"),  # its moves
        ("count", "u2"),  # those that have not been pruned
        ("tried", "u2"),  # those that were searched, which are first in the list
        ("top_key", "f4"),
    ],
    align=True,
)

STATE = np.dtype([(name, "i8") for name in ("ply", "nodes", "score", "age")])


class Stack(NamedTuple):
    """Boards and moves are as the side to move sees them."""

    state: Array  # [1] of STATE
    frames: Array  # [MAX_PLY] of FRAME
    boards: Array  # [MAX_PLY, 90]
    attacks: Array  # [MAX_PLY] of ATTACK_MAP
    sums: Array  # [MAX_PLY, 3, W], of the network's first layer
    plies: Array  # [ROOT + MAX_PLY] of the referee's PLY
    moves: Array  # [MAX_PLY, ROOM]
    keys: Array  # [MAX_PLY, ROOM], by which the moves are ordered
    checks: Array  # [MAX_PLY, ROOM], whether each gives check
    lines: Array  # [MAX_PLY, MAX_PLY], the best from each ply
    history: Array  # [side, actions], from -1 to 1: how often a quiet move has cut off
    corrections: Array  # [side, 4, CORRECTION_KEYS]
    features: Array  # scratch
    scratch: Array  # [3, 90]


def new_stack(width: int) -> Stack:
    return Stack(
        np.zeros(1, STATE),
        np.zeros(MAX_PLY, FRAME),
        np.zeros((MAX_PLY, SQUARES), np.int8),
        np.zeros(MAX_PLY, ATTACK_MAP),
        aligned_zeros((MAX_PLY, 3, width), np.int16),
        np.zeros(ROOT + MAX_PLY, PLY),
        np.zeros((MAX_PLY, ROOM), np.uint16),
        np.zeros((MAX_PLY, ROOM), np.float32),
        np.zeros((MAX_PLY, ROOM), np.uint8),
        np.zeros((MAX_PLY, MAX_PLY), np.uint16),
        np.zeros((2, NUM_ACTIONS), np.float32),
        np.zeros((2, 4, CORRECTION_KEYS), np.float32),
        np.zeros(MOST_FEATURES, np.uint16),
        np.zeros((3, SQUARES), np.int8),
    )


@rare_kernel
def set_history(stack: Stack, board: Array, plies: Array) -> None:
    """From the board as Red sees it, and the game's plies up to it."""
    root, now, view = stack.frames[0], plies[len(plies) - 1], stack.boards[0]
    if now["side"]:
        turn_board(board, view)
    else:
        copy_board(board, view)
    key = root["majors"] = root["their_majors"] = np.uint64(0)
    root["force"] = root["their_force"] = 0
    for square in range(SQUARES):
        key ^= KEYS[board[square] + KINDS, square]
        major = MAJOR_KEYS[board[square] + KINDS, square]
        if (board[square] < 0) == now["side"]:
            root["majors"] ^= major
        else:
            root["their_majors"] ^= major
        root["force"] += FORCES[max(view[square], 0)]
        root["their_force"] += FORCES[max(-view[square], 0)]

    root["reach"] = min(now["clock"], len(plies) - 1)
    for back in range(root["reach"] + 1):
        stack.plies[ROOT - back] = plies[len(plies) - 1 - back]
        # The referee's keys begin at zero in each game, and the table's must be the same in all.
        stack.plies[ROOT - back]["key"] ^= key ^ now["key"]
    root["general"], root["their_general"] = find_general(view, 1), find_general(view, -1)
    root["in_check"] = in_check(view, root["general"])
    root["is_mapped"] = root["is_activated"] = False


@kernel
def table_key(stack: Stack, ply: int) -> int:
    now = stack.plies[ROOT + ply]
    return int(np.int64(now["key"]) ^ (BLACK_KEY * now["side"]))


@kernel
def play(stack: Stack, table: Array, ply: int, move: int) -> None:
    """Set up the next ply's position."""
    frame, child = stack.frames[ply], stack.frames[ply + 1]
    board, next_board = stack.boards[ply], stack.boards[ply + 1]
    source, target = move // SQUARES, move % SQUARES
    kind, taken = abs(board[source]), abs(board[target])

    before, after = stack.plies[ROOT + ply], stack.plies[ROOT + ply + 1]
    sign = -1 if before["side"] else 1
    real = turn_move(move) if before["side"] else move
    mover, victim = KINDS + sign * kind, KINDS - sign * taken
    after["key"] = before["key"] ^ _change(KEYS, mover, victim, real)
    after["move"], after["captured"], after["side"] = real, victim - KINDS, 1 - before["side"]
    after["clock"] = 0 if taken else min(before["clock"] + 1, CLOCK_LIMIT)
    expect(table, table_key(stack, ply + 1))

    _pass_turn(stack, ply, move)
    next_board[SQUARES - 1 - target], next_board[SQUARES - 1 - source] = -kind, 0
    child["their_majors"] ^= _change(MAJOR_KEYS, mover, KINDS, real)
    child["majors"] ^= MAJOR_KEYS[victim, real % SQUARES]
    child["reach"] = min(frame["reach"] + 1, after["clock"])
    child["force"] -= FORCES[taken]
    if source == frame["general"]:
        child["their_general"] = SQUARES - 1 - target
    if may_check(child["general"], turn_move(move)):
        child["in_check"] = in_check(next_board, child["general"])


@kernel
def _change(keys: Array, mover: int, victim: int, move: int) -> np.uint64:
    source, target = move // SQUARES, move % SQUARES
    return np.uint64(keys[mover, source] ^ keys[mover, target] ^ keys[victim, target])


@kernel
def play_null(stack: Stack, ply: int) -> None:
    before, after = stack.plies[ROOT + ply], stack.plies[ROOT + ply + 1]
    after["key"], after["clock"], after["side"] = before["key"], before["clock"], 1 - before["side"]
    after["captured"] = 0
    _pass_turn(stack, ply, NO_MOVE)


@kernel
def _pass_turn(stack: Stack, ply: int, move: int) -> None:
    frame, child = stack.frames[ply], stack.frames[ply + 1]
    turn_board(stack.boards[ply], stack.boards[ply + 1])
    frame["move"] = move
    child["reach"] = 0
    child["majors"], child["their_majors"] = frame["their_majors"], frame["majors"]
    child["force"], child["their_force"] = frame["their_force"], frame["force"]
    child["general"] = SQUARES - 1 - frame["their_general"]
    child["their_general"] = SQUARES - 1 - frame["general"]
    child["in_check"] = child["is_mapped"] = child["is_activated"] = False
    child["summed"][0] = child["summed"][1] = False


@kernel
def repetition_score(stack: Stack, ply: int) -> int:
    """UNKNOWN unless the position stands for the third time, or for the second within the search,
    where whoever repeated it once would do so again."""
    last, repeats = ROOT + ply, 0
    for earlier in range(last - 4, last - stack.frames[ply]["reach"] - 1, -2):
        if stack.plies[earlier]["key"] == stack.plies[last]["key"]:
            repeats += 1
            if repeats == 2 or earlier > ROOT:
                return _judged(stack.boards[ply], stack.scratch, stack.plies, earlier, last)
    return UNKNOWN


@rare_kernel
def _judged(board: Array, scratch: Array, plies: Array, first: int, last: int) -> int:
    if plies[last]["side"]:
        turn_board(board, scratch[0])
    else:
        copy_board(board, scratch[0])
    return RULE_WIN * blame(scratch, plies, first, last)[1]
