"""The line that one thread is searching: a frame, a board and a list of moves for each ply."""

from typing import NamedTuple

import numpy as np

from sparring.kernels.arrays import Array
from sparring.kernels.compiled import kernel, rare_kernel
from sparring.xiangqi.engine.alpha_beta.network import update_sums
from sparring.xiangqi.rules.board import (
    CHARIOT,
    HORSE,
    KINDS,
    NUM_ACTIONS,
    SQUARES,
    copy_board,
    turn_board,
    turn_move,
)
from sparring.xiangqi.rules.moves import ROOM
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
ATTACKER_KEYS = (
    KEYS * np.isin(np.abs(np.arange(-KINDS, KINDS + 1)), range(HORSE, CHARIOT + 1))[:, None]
)

FRAME = np.dtype(
    [
        *((name, "i4") for name in ("alpha", "beta", "depth", "best", "static", "raw_static")),
        *((name, "i4") for name in ("move", "best_move", "table_move", "killer", "child_depth")),
        ("stage", "i4"),
        ("count", "i4"),  # of its moves
        ("tried", "i4"),  # those that were searched, which are first in the list
        ("reach", "i4"),  # plies back to the last capture or null move
        ("line_length", "i4"),
        ("attackers", "u8"),  # the key of the horses, cannons and chariots alone
        ("top_key", "f4"),
        *((name, "?") for name in ("in_check", "is_pv", "improving", "is_ordered")),
    ],
    align=True,
)

STATE = np.dtype([(name, "i8") for name in ("ply", "nodes", "score", "age", "activated", "units")])
"""`activated` is the ply that the activations are of, and `units` how many are above zero."""


class Stack(NamedTuple):
    """Boards and moves are as the side to move sees them."""

    state: Array  # [1] of STATE
    frames: Array  # [MAX_PLY] of FRAME
    boards: Array  # [MAX_PLY, 90]
    sums: Array  # [MAX_PLY, 2, W], of the network's first layer
    plies: Array  # [ROOT + MAX_PLY] of the referee's PLY
    moves: Array  # [MAX_PLY, ROOM]
    keys: Array  # [MAX_PLY, ROOM], by which the moves are ordered
    checks: Array  # [MAX_PLY, ROOM], whether each gives check
    lines: Array  # [MAX_PLY, MAX_PLY], the best from each ply
    history: Array  # [2, actions], from -1 to 1: how often a quiet move has cut off
    corrections: Array  # [side, 2, CORRECTION_KEYS]
    scratch: Array  # [3, 90]


def new_stack(width: int) -> Stack:
    return Stack(
        np.zeros(1, STATE),
        np.zeros(MAX_PLY, FRAME),
        np.zeros((MAX_PLY, SQUARES), np.int8),
        np.zeros((MAX_PLY, 2, width), np.int16),
        np.zeros(ROOT + MAX_PLY, PLY),
        np.zeros((MAX_PLY, ROOM), np.uint16),
        np.zeros((MAX_PLY, ROOM), np.float32),
        np.zeros((MAX_PLY, ROOM), np.uint8),
        np.zeros((MAX_PLY, MAX_PLY), np.uint16),
        np.zeros((2, NUM_ACTIONS), np.float32),
        np.zeros((2, 2, CORRECTION_KEYS), np.float32),
        np.zeros((3, SQUARES), np.int8),
    )


def set_history(stack: Stack, board: Array, plies: Array) -> None:
    """From the board as Red sees it, and the game's plies up to it."""
    plies = plies[-ROOT - 1 :].copy()
    # The referee's keys begin at zero in each game, and the table's must be the same in all.
    pieces = board + KINDS, np.arange(SQUARES)
    plies["key"] ^= np.bitwise_xor.reduce(KEYS[pieces]) ^ plies["key"][-1]
    stack.frames["attackers"][0] = np.bitwise_xor.reduce(ATTACKER_KEYS[pieces])
    stack.plies[ROOT + 1 - len(plies) : ROOT + 1] = plies
    stack.boards[0] = -board[::-1] if plies[-1]["side"] else board
    stack.frames["reach"][0] = min(plies[-1]["clock"], len(plies) - 1)


@kernel
def table_key(stack: Stack, ply: int) -> int:
    now = stack.plies[ROOT + ply]
    return int(np.int64(now["key"]) ^ (BLACK_KEY * now["side"]))


@kernel
def play(stack: Stack, features: Array, ply: int, move: int) -> None:
    """Set up the next ply's position."""
    board, child = stack.boards[ply], stack.boards[ply + 1]
    source, target = move // SQUARES, move % SQUARES
    update_sums(features, board, move, stack.sums[ply], stack.sums[ply + 1])
    turn_board(board, child)
    child[SQUARES - 1 - target], child[SQUARES - 1 - source] = -board[source], 0

    before, after = stack.plies[ROOT + ply], stack.plies[ROOT + ply + 1]
    sign = -1 if before["side"] else 1
    real = turn_move(move) if before["side"] else move
    mover, victim = KINDS + sign * board[source], KINDS + sign * board[target]
    after["key"] = before["key"] ^ _change(KEYS, mover, victim, real)
    attackers = stack.frames[ply]["attackers"] ^ _change(ATTACKER_KEYS, mover, victim, real)
    stack.frames[ply + 1]["attackers"] = attackers
    after["move"], after["captured"], after["side"] = real, victim - KINDS, 1 - before["side"]
    after["clock"] = 0 if board[target] else min(before["clock"] + 1, CLOCK_LIMIT)
    stack.frames[ply + 1]["reach"] = min(stack.frames[ply]["reach"] + 1, after["clock"])


@kernel
def _change(keys: Array, mover: int, victim: int, move: int) -> np.uint64:
    source, target = move // SQUARES, move % SQUARES
    return np.uint64(keys[mover, source] ^ keys[mover, target] ^ keys[victim, target])


@kernel
def play_null(stack: Stack, ply: int) -> None:
    turn_board(stack.boards[ply], stack.boards[ply + 1])
    for view in range(2):
        sums, swapped = stack.sums[ply, view], stack.sums[ply + 1, 1 - view]
        for unit in range(len(sums)):
            swapped[unit] = sums[unit]
    before, after = stack.plies[ROOT + ply], stack.plies[ROOT + ply + 1]
    after["key"], after["clock"], after["side"] = before["key"], before["clock"], 1 - before["side"]
    after["captured"] = stack.frames[ply + 1]["reach"] = 0
    stack.frames[ply + 1]["attackers"] = stack.frames[ply]["attackers"]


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
