"""Games with a history: playing moves, and judging repetition, the clock and bare boards."""

from typing import NamedTuple

import numpy as np

from sparring.games.game import MAX_PATH
from sparring.kernels.arrays import Array
from sparring.kernels.compiled import kernel, rare_kernel
from sparring.xiangqi.rules.board import (
    ADVISOR,
    ELEPHANT,
    GENERAL,
    KINDS,
    SQUARES,
    copy_board,
    find_general,
    make_move,
    turn_board,
    turn_move,
    unmake_move,
)
from sparring.xiangqi.rules.chase import chases
from sparring.xiangqi.rules.moves import add_legal_moves, in_check

ENDINGS = (
    "",
    "checkmate",
    "stalemate",
    "repetition",
    "perpetual_check",
    "perpetual_chase",
    "no_capture_limit",
    "insufficient_material",
)
ONGOING, CHECKMATE, STALEMATE, REPETITION, PERPETUAL_CHECK, PERPETUAL_CHASE, CLOCK, BARE = range(8)

CLOCK_LIMIT = 120
REMEMBERED = 128  # plies; the clock ends a game before a repetition could need more
CLOCK_ENTRY, REPEATS_ENTRY, OBSERVATION_SIZE = SQUARES, SQUARES + 1, SQUARES + 2
WIN, DRAW, LOSS = 1, 0, -1

# A position in a game's history, with the move that led to it, from Red's side.
PLY = np.dtype(
    [("key", "u8"), ("move", "i2"), ("clock", "i2"), ("captured", "i1"), ("side", "i1")],
    align=True,
)
KEYS = np.random.default_rng(0).integers(2**63, size=(2 * KINDS + 1, SQUARES), dtype=np.uint64)
KEYS[KINDS] = 0  # an empty square


class Games(NamedTuple):
    boards: Array  # [G, 90]
    plies: Array  # [G, room] of PLY; past `last` it is scratch space for looking ahead
    last: Array  # [G], the index of the current position
    scratch: Array  # [3, 90]


class Report(NamedTuple):
    """The arrays of `Positions`, to be filled."""

    observations: Array
    counts: Array
    moves: Array
    players: Array
    endings: Array
    results: Array


def new_games(count: int) -> Games:
    return Games(
        np.zeros((count, SQUARES), np.int8),
        np.zeros((count, 2 * REMEMBERED + MAX_PATH), PLY),
        np.zeros(count, np.int64),
        np.zeros((3, SQUARES), np.int8),
    )


@kernel
def play(games: Games, rows: Array, actions: Array) -> None:
    for index, row in enumerate(rows):
        plies = games.plies[row]
        _advance(games.boards[row], plies, games.last[row], actions[index])
        games.last[row] += 1
        if games.last[row] == 2 * REMEMBERED:
            for ply in range(REMEMBERED + 1):
                plies[ply] = plies[ply + REMEMBERED]
            games.last[row] = REMEMBERED


@kernel
def observe_after(games: Games, rows: Array, paths: Array, depths: Array, out: Report) -> int:
    """Describe the position at the end of each path; returns the number of moves listed.

    Every third repetition is called a draw here, for `judge_repetitions` to look at again.
    """
    board, end = games.scratch[0], 0
    for index, row in enumerate(rows):
        plies, last = games.plies[row], _follow(games, row, paths[index, : depths[index]])
        view = out.observations[index]
        if plies[last]["side"] == 0:
            copy_board(board, view)
        else:
            turn_board(board, view)
        repeats, _ = _occurrences(plies, last)
        view[CLOCK_ENTRY] = plies[last]["clock"]
        view[REPEATS_ENTRY] = repeats
        start, end = end, add_legal_moves(view, out.moves, end)

        ending, result = ONGOING, DRAW
        if end == start:
            ending = CHECKMATE if in_check(view, find_general(view, 1)) else STALEMATE
            result = LOSS
        elif not has_attackers(view):
            ending = BARE
        elif plies[last]["clock"] >= CLOCK_LIMIT:
            ending = CLOCK
        elif repeats == 2:
            ending = REPETITION
        out.counts[index], out.players[index] = end - start, plies[last]["side"]
        out.endings[index], out.results[index] = ending, result
    return end


@rare_kernel
def judge_repetitions(games: Games, rows: Array, paths: Array, depths: Array, out: Report) -> None:
    for index, row in enumerate(rows):
        if out.endings[index] == REPETITION:
            plies, last = games.plies[row], _follow(games, row, paths[index, : depths[index]])
            _, first = _occurrences(plies, last)
            out.endings[index], out.results[index] = blame(games.scratch, plies, first, last)


@kernel
def _follow(games: Games, row: int, path: Array) -> int:
    """Play the path on `scratch[0]`; returns the index of the ply that it reaches."""
    last: int = games.last[row]
    copy_board(games.boards[row], games.scratch[0])
    for action in path:
        _advance(games.scratch[0], games.plies[row], last, action)
        last += 1
    return last


@kernel
def _advance(board: Array, plies: Array, last: int, action: int) -> None:
    before, after = plies[last], plies[last + 1]
    move = turn_move(action) if before["side"] else action
    source, target = move // SQUARES, move % SQUARES
    mover = board[source] + KINDS
    captured = make_move(board, move)
    after["key"] = (
        before["key"] ^ KEYS[mover, source] ^ KEYS[mover, target] ^ KEYS[captured + KINDS, target]
    )
    after["move"], after["captured"], after["side"] = move, captured, 1 - before["side"]
    after["clock"] = 0 if captured else min(before["clock"] + 1, CLOCK_LIMIT)


@kernel
def _occurrences(plies: Array, last: int) -> tuple[int, int]:
    """How often the position stood before, up to twice, and the earliest ply of those."""
    repeats, first = 0, last
    for ply in range(last - 4, max(last - plies[last]["clock"], 0) - 1, -2):
        if plies[ply]["key"] == plies[last]["key"]:
            repeats, first = repeats + 1, ply
            if repeats == 2:
                break
    return repeats, first


@kernel
def has_attackers(board: Array) -> bool:
    found = False
    for square in range(SQUARES):
        kind = abs(board[square])
        found |= (kind != 0) & (kind != ADVISOR) & (kind != ELEPHANT) & (kind != GENERAL)
    return found


@rare_kernel
def blame(scratch: Array, plies: Array, first: int, last: int) -> tuple[int, int]:
    """The ending and the mover's result. `scratch[0]` holds the board at ply `last`."""
    they_check = _always_checks(scratch, plies, first, last, last)
    we_check = _always_checks(scratch, plies, first, last, last - 1)
    if they_check != we_check:
        return PERPETUAL_CHECK, WIN if they_check else LOSS
    if not they_check:
        they_chase = _always_chases(scratch, plies, first, last, last)
        if they_chase != _always_chases(scratch, plies, first, last, last - 1):
            return PERPETUAL_CHASE, WIN if they_chase else LOSS
    return REPETITION, DRAW


@rare_kernel
def _always_checks(scratch: Array, plies: Array, first: int, last: int, latest: int) -> bool:
    """Whether every move of the side that reached ply `latest` gave check."""
    board, view = scratch[1], scratch[2]
    copy_board(scratch[0], board)
    for ply in range(last, first, -1):
        if (latest - ply) % 2 == 0:
            if plies[ply]["side"] == 0:
                copy_board(board, view)
            else:
                turn_board(board, view)
            if not in_check(view, find_general(view, 1)):
                return False
        unmake_move(board, plies[ply]["move"], plies[ply]["captured"])
    return True


@rare_kernel
def _always_chases(scratch: Array, plies: Array, first: int, last: int, latest: int) -> bool:
    """Whether every move of the side that reached ply `latest` chased one and the same piece.

    Only the cycle's moves count, and not the one that first reached the repeated position.
    """
    after, before = scratch[1], scratch[2]
    hunted = 1 if plies[latest]["side"] == 0 else -1
    for candidate in range(SQUARES):
        if scratch[0, candidate] * hunted <= 0:
            continue
        victim, chased = candidate, True
        copy_board(scratch[0], before)
        for ply in range(last, first, -1):
            move = plies[ply]["move"]
            copy_board(before, after)
            unmake_move(before, move, plies[ply]["captured"])
            if (latest - ply) % 2 != 0:
                victim = move // SQUARES if move % SQUARES == victim else victim
            elif not chases(before, after, move, victim):
                chased = False
                break
        if chased:
            return True
    return False
