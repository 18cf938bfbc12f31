"""`eval check --against`: whether a sweep would show the model the tokens that training did."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypedDict

from sparring.errors import InputError, quoted
from sparring.sweep.plan import Plan
from sparring.sweep.policies import PromptBuilder
from sparring.sweep.saved_trajectory import SavedTrajectory, read_trajectory
from sparring.sweep.tasks.bundle import BundleTask
from sparring.sweep.tasks.source import Task

CONTEXT_TOKENS, SHOWN_TOKENS = 20, 12
PROMPT_ADVICE = (
    "Give training's own with agent.system_prompt, agent.user_prompt and agent.tool_config, "
    "and check that the checkpoint has training's chat template."
)
OBSERVATION_ADVICE = (
    "Check that the checkpoint has training's chat template and tokenizer. A sweep also keeps a "
    "control token in a tool's output as text, where training may not."
)
NO_SCHEMAS = "the tool descriptions and the chat template, as the file holds only messages"


class Side(TypedDict):
    tokens: int  # in the whole part
    token_id: int | None  # at the position; None if it has ended, or is not known
    text: str  # from there on


class TokenDifference(TypedDict):
    part: str  # "the prompt", or "observation N"
    position: int | None  # from 0; None if only the counts are known
    before: str  # what the two have in common up to there
    training: Side
    sweep: Side
    advice: str


class Comparison(TypedDict):
    model: str
    task_id: str
    matches: bool
    difference: TokenDifference | None  # the first
    compared: list[str]
    not_compared: list[str]


def compare_with_training(plan: Plan, file: Path) -> Comparison:
    if not plan.models.checkpoints:
        raise InputError("--against needs a checkpoint's tokenizer; give one with --model")
    saved, checkpoint = read_trajectory(file), plan.models.checkpoints[0]
    task, comparer = _task_of(saved, plan), _Comparer(plan, PromptBuilder(plan, checkpoint))
    difference = next(filter(None, comparer.differences(saved, task)), None)
    return Comparison(
        model=checkpoint.name,
        task_id=task.id,
        matches=not difference,
        difference=difference,
        compared=comparer.compared,
        not_compared=comparer.not_compared,
    )


def _task_of(saved: SavedTrajectory, plan: Plan) -> Task:
    """By its id, or else by its text."""
    said = "".join([saved.prompt_text, *(message["content"] for message in saved.prompt)])
    if saved.prompt_ids and not said:
        said = plan.chat(plan.models.checkpoints[0]).decode(saved.prompt_ids)
    texts = {task.id: _text_of(task, plan) for task in plan.tasks}
    named = [task for task in plan.tasks if task.id == saved.task_id]
    found = named or [task for task in plan.tasks if texts[task.id].strip() in said]
    if not found:
        which = f"{quoted(saved.task_id)} " if saved.task_id else ""
        raise InputError(f"the trajectory's task {which}is not in {plan.settings.tasks_named}")
    return max(found, key=lambda task: len(texts[task.id]))


def _text_of(task: Task, plan: Plan) -> str:
    """Without our own wording around it, which may be what differs."""
    if isinstance(task, BundleTask):
        return task.prompt()
    return plan.source.opening(task, None).messages[-1]["content"]


class _Comparer:
    def __init__(self, plan: Plan, prompts: PromptBuilder) -> None:
        self.compared: list[str] = []
        self.not_compared: list[str] = []
        self._source, self._prompts, self._chat = plan.source, prompts, prompts.chat

    def differences(self, saved: SavedTrajectory, task: Task) -> Iterator[TokenDifference | None]:
        chat, ours = self._chat, self._prompts.ids(task)
        if theirs := saved.prompt_ids:
            self.compared.append("the prompt's token ids")
        elif saved.prompt:
            theirs = chat.prompt_ids(saved.prompt, self._source.opening(task, chat).schemas)
            self.compared.append("the prompt's messages")
            self.not_compared.append(NO_SCHEMAS)
        else:
            theirs, ours = (
                chat.encode(saved.prompt_text),
                chat.encode(chat.text(ours, special=False)),
            )
            self.compared.append("the prompt's text")
            self.not_compared.append("special tokens and observations, which a dump does not mark")
        yield self._first("the prompt", theirs, ours, PROMPT_ADVICE)
        for number, seen in enumerate(saved.observations, start=1):
            part, last = f"observation {number}", seen.last_id
            ours = chat.observation_ids(seen.texts, chat.turn_end if last is None else last)
            self.compared.append(f"{part}'s {'token ids' if seen.ids else 'count of tokens'}")
            if seen.ids:
                yield self._first(part, seen.ids, ours, OBSERVATION_ADVICE)
            elif seen.tokens != len(ours):
                yield TokenDifference(
                    part=part,
                    position=None,
                    before="",
                    training=Side(tokens=seen.tokens, token_id=None, text=""),
                    sweep=Side(tokens=len(ours), token_id=None, text=""),
                    advice=OBSERVATION_ADVICE,
                )
        self.not_compared.append("the tools' own wording, since they are not run again")

    def _first(
        self, part: str, theirs: Sequence[int], ours: Sequence[int], advice: str
    ) -> TokenDifference | None:
        pairs = enumerate(itertools.zip_longest(theirs, ours))
        if (at := next((n for n, (a, b) in pairs if a != b), None)) is None:
            return None

        def side(ids: Sequence[int]) -> Side:
            text = self._chat.text(ids[at : at + SHOWN_TOKENS])
            return Side(tokens=len(ids), token_id=next(iter(ids[at:]), None), text=text)

        return TokenDifference(
            part=part,
            position=at,
            before=self._chat.text(ours[max(at - CONTEXT_TOKENS, 0) : at]),
            training=side(theirs),
            sweep=side(ours),
            advice=advice,
        )
