"""A judge of a tournament's games: what each player's moves cost, with an interval."""

import functools
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sparring.errors import InputError
from sparring.games.opening import Opening
from sparring.matches.arena import Arena
from sparring.matches.move_costs import MoveCost, MoveJudge, Stretch
from sparring.matches.records import GameRecord
from sparring.players.specs import ModelSpec
from sparring.ratings.intervals import skewed_interval
from sparring.runtime.progress import ProgressCallback
from sparring.v1.results_pb2 import JudgedMove, ValueLoss

WORST_MOVES = 5
MOST_LOSS = 2  # a won game thrown away


class PlayedGame(NamedTuple):
    a: str
    b: str
    record: GameRecord  # from A's side
    opening: Opening  # which neither player chose


class Judge:
    def __init__(self, spec: ModelSpec, arena: Arena[Any]) -> None:
        if "judge" not in arena.options:
            raise InputError(f"a judge is for board games; measure {arena.game.name} with exploit")
        if spec.rules != arena.game.rules or arena.kind not in spec.kinds:
            raise InputError(f"the judge {spec.label} is no AlphaZero run of {arena.game.rules}")
        self.label = spec.label
        self._moves = MoveJudge(functools.partial(spec.load, "auto"), spec.label)

    def judge(
        self, games: Sequence[PlayedGame], on_progress: ProgressCallback
    ) -> list[list[JudgedMove]]:
        """Each game's moves after its opening."""
        stretches = [
            Stretch(game.record.fen, game.record.actions, len(game.opening.actions))
            for game in games
        ]
        costs = self._moves.costs(stretches, on_progress)
        return [
            [_judged(game, cost) for cost in moves]
            for game, moves in zip(games, costs, strict=True)
        ]


def _judged(game: PlayedGame, cost: MoveCost) -> JudgedMove:
    by_a = cost.mover == game.record.number % 2
    return JudgedMove(
        player=game.a if by_a else game.b,
        opponent=game.b if by_a else game.a,
        game=game.record.number,
        ply=cost.ply,
        move=cost.move,
        better=cost.better,
        value=cost.value,
        loss=cost.loss,
    )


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
