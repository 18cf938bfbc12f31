"""Puts many decisions to an LLM at once, by the contract."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from sparring.errors import SparringError, described
from sparring.games.player import Cause, Lapse
from sparring.games.situation import Situation
from sparring.llm.chat import ChatClient
from sparring.llm.chat_model import ChatModel
from sparring.llm.http import RejectedError, open_http
from sparring.players.llm.contract import ATTEMPTS, prompt_for, read_answer
from sparring.players.llm.replies import ReplyLog
from sparring.runtime.concurrency import gather_or_cancel, run_blocking

UNLOGGED = ("tool_calls", "message")  # of a reply's fields


class Decision(NamedTuple):
    situation: Situation
    log: ReplyLog
    turn: int  # tells it from the log's other decisions


class Answer(NamedTuple):
    action: int | None
    replies: int
    refusal: str = ""  # of the last reply, if no attempt was legal
    failure: Lapse | None = None  # of the server, which is not the model's fault

    @property
    def illegal(self) -> int:
        return self.replies - (self.action is not None)


def check_reachable(model: ChatModel) -> None:
    async def contact() -> None:
        async with open_http() as http:
            await ChatClient(http, model).check_reachable()

    run_blocking(contact(), lambda: None)


class Asker:
    """Once its server has failed through all the retries, it sends no more requests."""

    def __init__(self, model: ChatModel, on_step: Callable[[], None]) -> None:
        self.answered = 0  # decisions, so far
        self._model = model
        self._on_step = on_step
        self._outage = ""
        self._renames_limit = False

    def ask(self, decisions: Iterable[Decision]) -> list[Answer]:
        answers: dict[int, Answer] = {}

        async def work(client: ChatClient, waiting: Iterator[tuple[int, Decision]]) -> None:
            for place, decision in waiting:
                answers[place] = await self._decide(client, decision)
                self.answered += 1

        async def ask_all() -> None:
            async with open_http() as http:
                client = ChatClient(http, self._model, renames_limit=self._renames_limit)
                waiting = enumerate(decisions)
                await gather_or_cancel(
                    work(client, waiting) for _ in range(self._model.concurrency)
                )
                self._renames_limit = client.renames_limit

        run_blocking(ask_all(), self._on_step)
        return [answers[place] for place in range(len(answers))]

    async def _decide(self, client: ChatClient, decision: Decision) -> Answer:
        (situation, log, turn), refusal = decision, ""
        for attempt in range(ATTEMPTS):
            prompt = prompt_for(situation, legal_moves=self._model.legal_moves, refusal=refusal)
            if kept := log.find(turn, attempt, prompt):
                reading = read_answer(kept["reply"], situation, kept.get("finish_reason", ""))
            elif self._outage:
                return Answer(None, attempt, failure=Lapse(Cause.OUTAGE, self._outage))
            else:
                try:
                    reply = await client.complete([{"role": "user", "content": prompt}])
                    reading = read_answer(reply.content, situation, reply.finish_reason)
                    said = {key: value for key, value in vars(reply).items() if key not in UNLOGGED}
                    asked = {"turn": turn, "attempt": attempt, "prompt": prompt}
                    read = {"move": reading.move, "refusal": reading.refusal}
                    log.add({**asked, "reply": said.pop("content"), **said, **read})
                except RejectedError as error:
                    return Answer(None, attempt, failure=Lapse(Cause.REJECTED, str(error)))
                except (SparringError, OSError) as error:
                    self._outage = described(error)
                    return Answer(None, attempt, failure=Lapse(Cause.OUTAGE, self._outage))
            if reading.action is not None:
                return Answer(reading.action, attempt + 1)
            refusal = reading.refusal
        return Answer(None, ATTEMPTS, refusal)
