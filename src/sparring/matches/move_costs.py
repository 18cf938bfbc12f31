"""What each move of a board game cost, by a trained run's search.

A move's loss is the value after the judge's choice less the value after that move. Both come from
searches of the same size, so neither is favoured.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sparring.errors import InputError
from sparring.games.game import Game
from sparring.games.opening import Opening, begin_at
from sparring.games.player import MatchKind, seat_sign
from sparring.games.turn import Appraiser, Turn
from sparring.players.loaded_model import LoadedModel
from sparring.players.seat import Seat
from sparring.runtime.progress import ProgressCallback, SharedProgress, ignore_progress

DEFAULT_SIMULATIONS = 800
DECIMALS = 4


class Stretch(NamedTuple):
    """The moves of a game from some ply on."""

    fen: str
    actions: Sequence[int]  # of the whole game
    first_ply: int = 0

    def positions(self) -> list[Opening]:
        plies = range(self.first_ply, len(self.actions) + 1)
        return [Opening(self.fen, tuple(self.actions[:ply])) for ply in plies]


class MoveCost(NamedTuple):
    ply: int  # from 0
    mover: int
    move: str
    before: float  # the value for the mover, before the move
    value: float  # and after it
    loss: float
    better: str  # "" if the move lost nothing
    line: tuple[int, ...]  # the better move's action, and the play that is expected after it


class _Position(NamedTuple):
    mover: int
    value: float  # for player 0
    line: tuple[int, ...]  # empty where the game has ended
    names: dict[int, str]  # of the legal actions


class MoveJudge:
    def __init__(self, load: Callable[[Callable[[], None]], LoadedModel], label: str) -> None:
        """`load` is given the function that the model must call as it thinks."""
        self._progress = SharedProgress(ignore_progress)
        model = load(lambda: self._progress.repeat())
        player = model.player(Seat(model.game, MatchKind.BOARD, DEFAULT_SIMULATIONS))
        if not isinstance(player, Appraiser):
            raise InputError(f"the judge {label} is no AlphaZero run, so it does not search")
        self._appraiser: Appraiser = player
        self._game: Game = model.game.board_game()
        self._known: dict[Opening, _Position] = {}

    def costs(
        self, stretches: Sequence[Stretch], on_progress: ProgressCallback
    ) -> list[list[MoveCost]]:
        games = [stretch.positions() for stretch in stretches]
        moved_in = dict.fromkeys(position for game in games for position in game[:-1])
        reached = (position for game in games for position in game)
        self._progress = SharedProgress(lambda share: on_progress(share / 2))
        self._appraise(reached, moved_in)
        self._progress = SharedProgress(lambda share: on_progress((1 + share) / 2))
        self._appraise(map(self._after_best, moved_in), moved_in)
        return [[self._cost(now, after) for now, after in pairwise(game)] for game in games]

    def _after_best(self, now: Opening) -> Opening:
        return Opening(now.fen, (*now.actions, self._known[now].line[0]))

    def _cost(self, now: Opening, after: Opening) -> MoveCost:
        here, played, best = (self._known[key] for key in (now, after, self._after_best(now)))
        sign = seat_sign(here.mover)
        loss = round(max(sign * (best.value - played.value), 0.0), DECIMALS)
        return MoveCost(
            ply=len(now.actions),
            mover=here.mover,
            move=here.names[after.actions[-1]],
            before=round(sign * here.value, DECIMALS) + 0.0,
            value=round(sign * played.value, DECIMALS) + 0.0,
            loss=loss + 0.0,
            better=here.names[here.line[0]] if loss else "",
            line=(here.line[0], *best.line) if loss else (),
        )

    def _appraise(self, positions: Iterable[Opening], moved_in: Collection[Opening]) -> None:
        def is_new(position: Opening) -> bool:
            known = self._known.get(position)
            return not known or (position in moved_in and not known.line)

        new = list(filter(is_new, dict.fromkeys(positions)))
        at_once = self._appraiser.games_at_once
        for done in range(0, len(new), at_once):
            self._progress.note(done / len(new))
            self._appraise_together(new[done : done + at_once], moved_in)

    def _appraise_together(self, part: Sequence[Opening], moved_in: Collection[Opening]) -> None:
        env = begin_at(self._game, part)
        now = env.observe(np.arange(len(part), dtype=np.int32))
        # People play on past a repetition or the clock, and then those ended nothing.
        played_on = np.array([position in moved_in for position in part])
        going = np.flatnonzero((now.endings == 0) | played_on).astype(np.int32)
        found = self._appraiser.appraise(Turn(env, going, now.select(going))) if len(going) else []
        searched = dict(zip(going.tolist(), found, strict=True))
        for row, legal in enumerate(np.split(now.moves, np.cumsum(now.counts)[:-1])):
            mover = int(now.players[row])
            value, line = searched.get(row, (float(now.results[row]), ()))
            names = {action: env.move_text(row, action) for action in legal.tolist()}
            self._known[part[row]] = _Position(mover, seat_sign(mover) * value, line, names)
