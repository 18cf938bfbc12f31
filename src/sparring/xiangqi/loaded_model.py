"""A Xiangqi model in use. Given a time in place of simulations, it searches as the engine does."""

import dataclasses
from typing import Any

from sparring.algorithms.algorithm import MAX_MOVETIME, Analysis, Question
from sparring.errors import InputError
from sparring.games.game import MAX_HISTORY
from sparring.games.player import Player
from sparring.players.loaded_model import LoadedModel
from sparring.players.seat import Seat
from sparring.xiangqi.records.replay import replayed


class LoadedXiangqiModel(LoadedModel):
    """The engine's kernels take time to load, so they are imported only for timed play."""

    def player(self, seat: Seat) -> Player[Any]:
        uses_clock = seat.on_clock and "simulations" not in self.options
        if "movetime" not in self.options and not uses_clock:
            return super().player(seat)
        from sparring.xiangqi.engine.player import TimedPlayer

        return TimedPlayer(self.predictor, self.options, self.on_step)

    def in_own_notation(self, question: Question) -> Question:
        if len(question.moves) > MAX_HISTORY:
            raise InputError(f"{len(question.moves)} moves are over the limit of {MAX_HISTORY}")
        return dataclasses.replace(question, moves=replayed(question.fen, question.moves).moves)

    def analyse(self, question: Question) -> Analysis:
        question = self.in_own_notation(question)
        if not question.movetime:
            return super().analyse(question)
        if question.movetime > MAX_MOVETIME:
            raise InputError(f"movetime must be at most {MAX_MOVETIME:,} milliseconds")
        from sparring.xiangqi.engine.analysis import analyse_for

        return analyse_for(self.predictor, question, self.on_step)
