"""An LLM in a seat. Each move is a fresh request, and all of a turn's games are asked at once."""

from typing import Any

import numpy as np

from sparring.games.player import Cause, Lapse, NewGames, OutsidePlayer
from sparring.kernels.arrays import Array, Ints
from sparring.llm.chat_model import ChatModel
from sparring.players.llm.asking import Asker, Decision
from sparring.players.llm.contract import ATTEMPTS
from sparring.players.llm.replies import ReplyLog, reply_file
from sparring.players.seat import Seat


class LlmPlayer(OutsidePlayer):
    def __init__(self, label: str, model: ChatModel, seat: Seat) -> None:
        self._label = label
        self._seat = seat
        self._asker = Asker(model, seat.on_step)

    def restart(self, games: NewGames) -> None:
        super().restart(games)
        self._logs = [self._log(number) for number in games.numbers]
        self._histories: list[list[int]] = [[] for _ in games.numbers]
        self._turns = [0] * len(games.numbers)

    def inform(self, rows: Ints, actions: Array) -> None:
        for row, action in zip(rows.tolist(), actions.tolist(), strict=True):
            self._histories[row].append(action)

    def act(self, turn: Any) -> Array:
        rows, decisions = turn.rows.tolist(), []
        for index, row in enumerate(rows):
            history = self._histories[row]
            # The ply; or, where the opponent's moves are hidden, the count of its own.
            ply = max(len(history), self._turns[row])
            self._turns[row] += 1
            situation = self._seat.game.situation(turn, index, history)
            decisions.append(Decision(situation, self._logs[row], ply))
        answers = self._asker.ask(decisions)
        for row, answer in zip(rows, answers, strict=True):
            self.replies[row] += answer.replies
            self.illegal_replies[row] += answer.illegal
            if answer.failure:
                self.lapses[row] = answer.failure
            elif answer.action is None:
                why = f"{ATTEMPTS} replies were refused, the last because {answer.refusal}"
                self.lapses[row] = Lapse(Cause.ILLEGAL_MOVE, why)
        return np.array([answer.action or 0 for answer in answers])

    def _log(self, number: int) -> ReplyLog:
        folder, opponent = self._seat.replies, self._seat.opponent
        path = folder and reply_file(folder, self._label, opponent, number)
        return ReplyLog(path, {"player": self._label, "opponent": opponent, "game": number})
