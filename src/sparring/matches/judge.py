"""What each move of a board game cost, by a trained run's search."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from sparring.algorithms.alphazero.player import SearchPlayer
from sparring.errors import InputError
from sparring.games.opening import Opening, begin_at
from sparring.games.player import seat_sign
from sparring.games.turn import Turn
from sparring.matches.arena import Arena
from sparring.matches.records import GameRecord
from sparring.players.specs import ModelSpec
from sparring.ratings.intervals import skewed_interval
from sparring.runtime.predictor import Interruptible
from sparring.runtime.progress import ProgressCallback
from sparring.v1.results_pb2 import JudgedMove, ValueLoss

DEFAULT_SIMULATIONS, POSITIONS_AT_ONCE, WORST_MOVES = 800, 64, 5
MOST_LOSS = 2  # a won game thrown away


class PlayedGame(NamedTuple):
    a: str
    b: str
    record: GameRecord  # from A's side
    opening: Opening  # which neither player chose


class _Appraisal(NamedTuple):
    mover: int
    value: float  # for player 0
    best: int | None  # None where the game has ended
    names: dict[int, str]  # of the legal actions


class Judge:
    """A move's loss is the value after the judge's choice less the value after that move.
    Both come from searches of the same size, so neither is favoured."""

    def __init__(self, spec: ModelSpec, arena: Arena[Any]) -> None:
        if "judge" not in arena.options:
            raise InputError(f"a judge is for board games; measure {arena.game.name} with exploit")
        if spec.rules != arena.game.rules or arena.kind not in spec.kinds:
            raise InputError(f"the judge {spec.label} is no AlphaZero run of {arena.game.rules}")
        if spec.options.keys() - {"simulations"}:
            raise InputError("a judge takes only the option simulations")
        self.label = spec.label
        self._spec = spec
        self._game = arena.game.board_game()
        self._known: dict[Opening, _Appraisal] = {}

    def judge(
        self, games: Sequence[PlayedGame], on_progress: ProgressCallback
    ) -> list[list[JudgedMove]]:
        """Each game's moves after its opening."""
        lines = [
            [
                Opening(record.fen, tuple(record.actions[:ply]))
                for ply in range(len(opening.actions), len(record.actions) + 1)
            ]
            for _, _, record, opening in games
        ]
        self._appraise((now for line in lines for now in line), lambda done: on_progress(done / 2))
        choices = (self._after_best(now) for line in lines for now in line[:-1])
        self._appraise(choices, lambda done: on_progress((1 + done) / 2))
        return [
            [self._judged(game, now, after) for now, after in pairwise(line)]
            for game, line in zip(games, lines, strict=True)
        ]

    def _after_best(self, now: Opening) -> Opening:
        best = self._known[now].best
        assert best is not None
        return Opening(now.fen, (*now.actions, best))

    def _judged(self, game: PlayedGame, now: Opening, after: Opening) -> JudgedMove:
        here, best = self._known[now], self._after_best(now)
        sign = seat_sign(here.mover)
        by_a = here.mover == game.record.number % 2
        loss = max(sign * (self._known[best].value - self._known[after].value), 0)
        return JudgedMove(
            player=game.a if by_a else game.b,
            opponent=game.b if by_a else game.a,
            game=game.record.number,
            ply=len(now.actions),
            move=here.names[after.actions[-1]],
            better=here.names[best.actions[-1]] if round(loss, 4) else "",
            value=round(sign * self._known[after].value, 4) + 0.0,
            loss=round(loss, 4),
        )

    def _appraise(self, positions: Iterable[Opening], on_progress: ProgressCallback) -> None:
        new, done = [now for now in dict.fromkeys(positions) if now not in self._known], 0
        predictor = Interruptible(
            self._spec.model.predictor("auto"), lambda: on_progress(done / len(new))
        )
        simulations = self._spec.options.get("simulations", DEFAULT_SIMULATIONS)
        search = SearchPlayer(self._game, predictor, simulations)
        for done in range(0, len(new), POSITIONS_AT_ONCE):
            part = new[done : done + POSITIONS_AT_ONCE]
            env = begin_at(self._game, part)
            now = env.observe(np.arange(len(part), dtype=np.int32))
            going, values = np.flatnonzero(now.endings == 0), now.results.astype(np.float32)
            best: dict[int, int] = {}
            if len(going):
                turn = Turn(env, going.astype(np.int32), now.select(going))
                actions, values[going] = search.appraise(turn)
                best = dict(zip(going.tolist(), actions.tolist(), strict=True))
            for row, legal in enumerate(np.split(now.moves, np.cumsum(now.counts)[:-1])):
                names = {action: env.move_text(row, action) for action in legal.tolist()}
                mover = int(now.players[row])
                value = seat_sign(mover) * float(values[row])
                self._known[part[row]] = _Appraisal(mover, value, best.get(row), names)


def value_loss(
    player: str, games: Sequence[PlayedGame], judged: Sequence[Sequence[JudgedMove]]
) -> ValueLoss:
    """The interval's unit is the opening, since the moves that follow one are not independent."""
    by_opening = defaultdict[Opening, list[JudgedMove]](list)
    for game, moves in zip(games, judged, strict=True):
        by_opening[game.opening] += [move for move in moves if move.player == player]
    own = [moves for moves in by_opening.values() if moves]
    if not own:
        return ValueLoss(player=player, moves_judged=0)
    sums = np.array([sum(move.loss for move in moves) for moves in own])
    counts = np.array([len(moves) for moves in own])
    mean = float(sums.sum() / counts.sum())
    # These have the ratio's mean and, to first order, its error.
    shares = mean + (sums - mean * counts) / counts.mean()
    low, high = skewed_interval(shares, 0, MOST_LOSS, reach=MOST_LOSS / counts.mean())
    worst = sorted((move for moves in own for move in moves if move.loss), key=lambda m: -m.loss)
    return ValueLoss(
        player=player,
        mean=round(mean, 4),
        interval=[round(low, 4), round(high, 4)],
        moves_judged=int(counts.sum()),
        worst=worst[:WORST_MOVES],
    )
