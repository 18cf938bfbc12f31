"""A judge of a tournament's games: what each player's moves cost."""

import functools
from collections.abc import Sequence
from typing import Any

from sparring.errors import InputError
from sparring.matches.arena import Arena
from sparring.matches.judgement import PlayedGame
from sparring.matches.move_costs import MoveCost, MoveJudge, Stretch
from sparring.players.specs import ModelSpec
from sparring.runtime.progress import ProgressCallback
from sparring.v1.results_pb2 import JudgedMove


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
