"""Scores a row's sample with the job's reward."""

import contextlib
import json
from collections.abc import Sequence
from typing import Any

from sparring.errors import InputError
from sparring.sweep.sample_format import RewardInput, Score
from sparring.sweep.tasks.verl.rows import Row
from sparring.sweep.tasks.verl.worker import ADVICE, Reply, Worker, with_advice

STOPPED, BROKEN, SERVER_FAILED = "verifier_stopped", "verifier_broken", "server_failed"
# Of the reward's own code, or of its surroundings. No answer causes these.
NOT_THE_ANSWERS = (*ADVICE, "ImportError", "NotImplementedError", "NameError")
ANSWER_FORMS = ("", "{}", "#### {}", "Answer: {}", "\\boxed{{{}}}", "<answer>{}</answer>")
SLIPS = ("KeyError", "it returned None")  # a mistyped key, or a forgotten `return`
SHOWN_TRUTH = 1000  # characters


class Reward:
    def __init__(self, worker: Worker, what: str, *, needs_acc: bool) -> None:
        self._worker, self._what, self._needs_acc = worker, what, needs_acc

    async def score(self, row: Row, given: RewardInput) -> Score:
        content = row.content()
        arguments = {
            "data_source": row.category,
            "solution_str": given["solution_str"],
            "ground_truth": content["ground_truth"],
            "extra_info": content["extra_info"] | given["extra_info"],
        }
        async with self._worker.session() as ask:
            record = self._score_of(await ask(arguments))
        return {**record, "ground_truth": str(content["ground_truth"])[:SHOWN_TRUTH]}

    async def floor(self, row: Row) -> Score:
        """A failure gives none, since 0 is above a wrong answer on a scale from -1."""
        record = await self.score(row, _answer(""))
        return {**record, "score": None} if record["cause"] else record

    async def check(self, rows: Sequence[Row]) -> None:
        """Refuses a reward that could not score a source, by a trial on its first row."""
        firsts = {row.category: row for row in reversed(rows)}
        for row in firsts.values():
            if failure := await self._lasting_failure(row):
                raise InputError(f"{self._what} cannot score {row.id}: {failure}")

    async def _lasting_failure(self, row: Row) -> str:
        """A reward may well fail on an empty answer, or on one that lacks its own format."""
        truth, details = row.content()["ground_truth"], []
        for form in ANSWER_FORMS:
            record = await self.score(row, _answer(form.format(truth)))
            if not (cause := record["cause"]):
                return ""
            if cause in (BROKEN, SERVER_FAILED) or (cause == STOPPED and form):
                return record["detail"]
            details.append(record["detail"])
        is_a_slip = len(set(details)) == 1 and details[0].startswith(SLIPS)
        return f"on every answer that was tried, {details[0]}" if is_a_slip else ""

    def _score_of(self, reply: Reply) -> Score:
        if failure := reply["server_failure"]:
            return Score(score=None, cause=SERVER_FAILED, detail=failure)
        if lost := reply.get("lost"):
            if reply["killed"]:
                return Score(score=None, cause=BROKEN, detail=f"it {lost}")
            return Score(score=0.0, cause=STOPPED, detail=f"it {lost}")
        if raised := reply.get("raised"):
            if raised.startswith(NOT_THE_ANSWERS) and not reply["in_evaluated_text"]:
                return Score(score=None, cause=BROKEN, detail=with_advice(raised))
            return Score(score=0.0, cause="verifier_crashed", detail=raised)
        return self._read(reply["result"])

    def _read(self, result: Any) -> Score:
        """As verl does: `acc` if there is one, and a bare number is its own `acc`."""
        returned = result if isinstance(result, dict) else {"score": result, "acc": result}
        if "score" not in returned:
            return Score(score=None, cause=BROKEN, detail="it returned a dict without `score`")
        if self._needs_acc and "acc" not in returned:
            why = "it returns no `acc`, and the job's score has a penalty for length"
            return Score(score=None, cause=BROKEN, detail=why)
        value = returned.get("acc", returned["score"])
        if not isinstance(value, int | float) or not abs(value) < 1e100:
            return Score(score=0.0, cause="bad_score", detail=f"it returned {value!r:.100}")
        record = Score(score=float(value), cause=None)
        if isinstance(result, dict):
            with contextlib.suppress(ValueError):  # a browser cannot read NaN
                record["reward"] = json.loads(json.dumps(result, allow_nan=False))
        return record


def _answer(text: str) -> RewardInput:
    extra_info = {"turn_scores": [], "tool_rewards": [], "num_turns": 2}
    return {"solution_str": text, "extra_info": extra_info | {"rollout_reward_scores": {}}}
