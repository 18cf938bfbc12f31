"""Xiangqi behind the `Game` interface. Actions are moves as the side to move sees the board."""

import functools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sparring.errors import InputError
from sparring.games.game import MAX_HISTORY, Positions
from sparring.kernels.arrays import Actions, Array, Floats, Ints
from sparring.xiangqi.rules import referee
from sparring.xiangqi.rules.board import MAX_MOVES, NUM_ACTIONS, SQUARES, WORTH
from sparring.xiangqi.rules.encoding import XiangqiEncoding
from sparring.xiangqi.rules.mates import mark_mates
from sparring.xiangqi.rules.moves import ROOM
from sparring.xiangqi.rules.notation import (
    SIDES,
    START_FEN,
    Setup,
    format_fen,
    format_move,
    parse_fen,
    parse_move,
)


@functools.cache
def _start() -> Setup:
    return parse_fen(START_FEN)


class Xiangqi:
    name = "xiangqi"
    max_moves = MAX_MOVES
    endings: tuple[str, ...] = referee.ENDINGS

    def __init__(self) -> None:
        self.encoding = XiangqiEncoding()

    def env(self, count: int) -> "XiangqiEnv":
        return XiangqiEnv(count)

    def gains(self, positions: Positions) -> Floats:
        rows = np.repeat(np.arange(len(positions.counts)), positions.counts)
        return WORTH[-positions.observations[rows, positions.moves % SQUARES]]

    def winning_moves(self, positions: Positions) -> NDArray[np.bool_]:
        mates = np.zeros(len(positions.moves), np.bool_)
        scratch = np.empty(SQUARES, np.int8), np.empty(ROOM, np.uint16)
        mark_mates(positions.observations, positions.counts, positions.moves, scratch, mates)
        return mates


class XiangqiEnv:
    def __init__(self, count: int) -> None:
        self.games = referee.new_games(count)
        self.reset(np.arange(count, dtype=np.int32))

    def reset(self, rows: Ints) -> None:
        self.place(rows, _start())

    def set_up(self, row: int, fen: str, moves: Sequence[str]) -> None:
        if len(moves) > MAX_HISTORY:
            raise InputError(f"{len(moves)} moves are over the limit of {MAX_HISTORY}")
        rows = np.array([row], np.int32)
        self.place(rows, parse_fen(fen) if fen else _start())
        for ply, text in enumerate(moves, start=1):
            try:
                action = self.turned(row, parse_move(text))
                if action not in self.observe(rows).moves:
                    setup = self.setup(row)
                    position = format_fen(setup).split()[0]
                    raise InputError(f"{text} is not legal for {SIDES[setup.side]} in {position}")
            except InputError as error:
                raise InputError(f"ply {ply}: {error}") from None
            self.play(rows, np.array([action], np.uint16))

    def play(self, rows: Ints, actions: Actions) -> None:
        referee.play(self.games, rows, actions)

    def observe(self, rows: Ints) -> Positions:
        return self.observe_after(rows, np.zeros((len(rows), 1), np.uint16), np.zeros_like(rows))

    def observe_after(self, rows: Ints, paths: Actions, depths: Ints) -> Positions:
        observations = np.empty((len(rows), referee.OBSERVATION_SIZE), np.int8)
        counts = np.empty(len(rows), np.int32)
        moves = np.empty(len(rows) * MAX_MOVES + ROOM, np.uint16)
        players, endings, results = np.empty((3, len(rows)), np.int8)
        report = referee.Report(observations, counts, moves, players, endings, results)
        end = referee.observe_after(self.games, rows, paths, depths, report)
        if (endings == referee.REPETITION).any():
            referee.judge_repetitions(self.games, rows, paths, depths, report)
        return Positions(observations, counts, moves[:end], players, endings, results)

    @staticmethod
    def observe_boards(views: Array) -> Positions:
        """Boards [B, 90] with no history, each seen by its side to move."""
        env = XiangqiEnv(0)
        env.games = referee.new_games(len(views))._replace(boards=np.ascontiguousarray(views))
        return env.observe(np.arange(len(views), dtype=np.int32))

    def move_text(self, row: int, action: int) -> str:
        return format_move(self.turned(row, action))

    def setup(self, row: int) -> Setup:
        now = self.games.plies[row, self.games.last[row]]
        return Setup(self.games.boards[row].copy(), int(now["side"]), int(now["clock"]))

    def copy_of(self, row: int) -> "XiangqiEnv":
        """That one game, with its history."""
        env, (boards, plies, last, _) = XiangqiEnv(0), self.games
        env.games = env.games._replace(boards=boards[[row]], plies=plies[[row]], last=last[[row]])
        return env

    def plies(self, row: int) -> Array:
        """The referee's record of each position so far, or at least of the last 128."""
        return self.games.plies[row, : self.games.last[row] + 1]

    def since_last_capture(self, row: int) -> tuple[str, list[str]]:
        """The FEN at that point, or at the start, and the moves that followed."""
        last, plies = self.games.last[row], self.games.plies[row]
        first = max(last - plies[last]["clock"], 0)
        board, moves = self.games.boards[row].copy(), plies["move"][first + 1 : last + 1].tolist()
        for source, target in (divmod(move, SQUARES) for move in reversed(moves)):
            board[source], board[target] = board[target], 0
        setup = Setup(board, int(plies[first]["side"]), int(plies[first]["clock"]))
        return format_fen(setup), [format_move(move) for move in moves]

    def place(self, rows: Ints, setup: Setup) -> None:
        self.games.boards[rows] = setup.board
        self.games.last[rows] = 0
        # Keys are compared only within a game, so every game's may start at zero.
        self.games.plies[rows, 0] = (0, 0, min(setup.clock, referee.CLOCK_LIMIT), 0, setup.side)

    def turned(self, row: int, move: int) -> int:
        """Converts either way between Red's view of a move and the mover's."""
        black = self.games.plies["side"][row, self.games.last[row]]
        return NUM_ACTIONS - 1 - move if black else move
