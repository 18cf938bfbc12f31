"""A ChineseChessZero data set as games.

Its collector stores one board, the game's last, in all of the game's rows. But a row's moves with a
share are exactly its legal moves, which is enough to find the game again from the start position.
"""

import itertools
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sparring.errors import InputError
from sparring.games.game import MAX_HISTORY
from sparring.kernels.arrays import Array, row_sums
from sparring.xiangqi.records.ccz_arrays import DataSet
from sparring.xiangqi.records.replay import Replay
from sparring.xiangqi.records.samples import GameSamples, samples_from
from sparring.xiangqi.rules.board import NUM_ACTIONS, SQUARES
from sparring.xiangqi.rules.encoding import MIRROR, MIRROR_ACTIONS
from sparring.xiangqi.rules.game import XiangqiEnv
from sparring.xiangqi.rules.notation import START_FEN, Setup, format_fen, format_move, parse_fen

MOST_LINES = 4096
LEAST_SHARE = 2**-14


class _Line(NamedTuple):
    actions: tuple[int, ...]
    alone: bool  # the only way that fits to its position


class Games:
    def __init__(self, data: DataSet) -> None:
        self.notes = Counter[str]()  # of games: "repaired", "mirrored", "ambiguous"
        self._data = data

    def __iter__(self) -> Iterator[GameSamples]:
        boards, row, last = self._data.boards, 0, range(0)
        repeats = np.append((boards[1:] == boards[:-1]).all(axis=1), False)
        while row < len(boards):
            rows = range(row, row + len(last))
            if last and self._mirrors(last, rows):  # training reflects positions by itself
                self.notes["mirrored"] += 1
                row, last = rows.stop, range(0)
                continue
            if repeats[row]:
                last = self._run_at(row, repeats)
                game_samples = self._repaired(last)
            else:
                game_samples = self._sound(row, repeats)
                last = range(row, row + len(game_samples.counts))
            row = last.stop
            if game_samples:
                yield game_samples

    def _mirrors(self, rows: range, others: range) -> bool:
        data = self._data
        return others.stop <= len(data) and all(
            np.array_equal(data.boards[row][MIRROR], data.boards[other])
            and set(MIRROR_ACTIONS[data.probs(row)[0]]) == set(data.probs(other)[0])
            for row, other in zip(rows, others, strict=True)
        )

    def _run_at(self, row: int, repeats: Array) -> range:
        """Rows with one board. If that is symmetric, the game's reflection is among them."""
        length = int(repeats[row : row + 2 * MAX_HISTORY].argmin()) + 1
        half = range(row, row + length // 2)
        doubled = length % 2 == 0 and self._mirrors(half, range(half.stop, row + length))
        return half if doubled else range(row, row + length)

    def _sound(self, first: int, repeats: Array) -> GameSamples:
        """The rows from here on that each follow from the one before by a legal move."""
        data = self._data
        side = int(data.boards[first, data.probs(first)[0][0] // SQUARES] < 0)
        try:
            replay = Replay(format_fen(Setup(data.boards[first], side)))
        except InputError as error:
            raise InputError(f"row {first}: {error}") from None
        return self._samples(first, replay, self._steps(first, replay, repeats))

    def _steps(self, first: int, replay: Replay, repeats: Array) -> Iterator[int]:
        for row in range(first + 1, min(first + MAX_HISTORY, len(self._data))):
            view = Setup(self._data.boards[row], 1 - int(replay.now.players[0])).view
            after = _after(
                replay.now.observations[:, :SQUARES], replay.now.moves, replay.now.counts
            )
            if repeats[row] or not len(fitting := np.flatnonzero((after == view).all(axis=1))):
                return
            yield int(replay.now.moves[fitting[0]])

    def _repaired(self, rows: range) -> GameSamples | None:
        views, lines = parse_fen(START_FEN).view[None], [_Line((), alone=True)]
        for ply, row in enumerate(rows):
            views, lines, moves = self._fitting(views, lines, row, ply % 2)
            if not 0 < len(lines) <= MOST_LINES:
                raise InputError(
                    f"row {row}: rows {rows.start} to {rows.stop - 1} all hold one board, and no "
                    "single game from the start position has these rows' legal moves"
                )
            if row != rows[-1]:
                views = _after(views, np.tile(moves, len(lines)), np.full(len(lines), len(moves)))
                lines = [_Line((*a, move), alone) for a, alone in lines for move in moves.tolist()]
        stored = Setup(self._data.boards[rows.start], (len(rows) - 1) % 2).view
        if not len(found := np.flatnonzero((views == stored).all(axis=1))):
            raise InputError(f"row {rows[-1]}: the game found does not reach the stored board")
        if not (line := lines[found[0]]).alone:
            self.notes["ambiguous"] += 1
            return None
        self.notes["repaired"] += 1
        return self._samples(rows.start, Replay(), iter(line.actions))

    def _fitting(
        self, views: Array, lines: list[_Line], row: int, side: int
    ) -> tuple[Array, list[_Line], Array]:
        """The distinct positions whose legal moves are the row's, and those moves."""
        moves = self._data.probs(row)[0]
        wanted = np.zeros(NUM_ACTIONS, bool)
        wanted[moves := NUM_ACTIONS - 1 - moves if side else moves] = True
        seen = XiangqiEnv.observe_boards(views)
        seen = seen.select(places := np.flatnonzero(seen.counts == len(moves)))
        if len(places):
            places = places[row_sums(wanted[seen.moves].astype(int), seen.counts) == len(moves)]
        ways = Counter(views[place].tobytes() for place in places)
        kept = [*{views[place].tobytes(): place for place in places}.items()]
        lines = [_Line(lines[p].actions, lines[p].alone and ways[key] == 1) for key, p in kept]
        return views[[place for _, place in kept]], lines, moves

    def _samples(self, first: int, replay: Replay, actions: Iterator[int]) -> GameSamples:
        positions, policies = [], []
        for row in itertools.count(first):
            moves, probs = self._data.probs(row)
            dense = np.zeros(NUM_ACTIONS)
            dense[NUM_ACTIONS - 1 - moves if replay.now.players[0] else moves] = probs
            if np.count_nonzero(policy := dense[replay.now.moves]) < len(moves):
                dense[replay.now.moves] = 0
                stray = format_move(replay.env.turned(0, int(dense.argmax())))
                raise InputError(f"row {row}: mcts gives a share to {stray}, which is not legal")
            positions.append(replay.now)
            policies.append(policy * (policy > LEAST_SHARE) / policy.sum())
            if (action := next(actions, None)) is None:
                break
            replay.take(action)
        return samples_from(positions, self._data.winners[first : first + len(positions)], policies)


def _after(views: Array, moves: Array, counts: Array) -> Array:
    """The board after each move, as the other side sees it."""
    boards, rows = views.repeat(counts, axis=0), np.arange(len(moves))
    sources, targets = np.divmod(moves, SQUARES)
    boards[rows, targets] = boards[rows, sources]
    boards[rows, sources] = 0
    return np.asarray(-boards[:, ::-1])
