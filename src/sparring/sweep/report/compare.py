"""`eval compare`: the tasks that one checkpoint wins and loses against another."""

import contextlib
from typing import NotRequired, TypedDict

from sparring.errors import InputError, quoted
from sparring.llm.checkpoints.chat_template import Message
from sparring.llm.json_files import read_object
from sparring.sweep import samples
from sparring.sweep.output import OutputFolder
from sparring.sweep.report import statistics
from sparring.sweep.report.format import ScoreDifference
from sparring.sweep.tasks.bundle import NO_CATEGORY

SampleScores = dict[str, dict[int, float]]  # by task, then by number


class Side(TypedDict):
    score: float  # the mean of its samples
    sample: int  # one that shows why: the better side's best, and the other's worst
    messages: NotRequired[list[Message]]  # of that sample, if the task was asked for


class TaskComparison(TypedDict):
    task: str
    category: str
    a: Side
    b: Side


class ComparedTasks(TypedDict):
    """From the side of `a`, the largest differences first."""

    won: list[TaskComparison]
    lost: list[TaskComparison]
    tied: int


class CheckpointComparison(TypedDict):
    a: str
    b: str
    difference: ScoreDifference  # a's score minus b's
    tasks: ComparedTasks
    shown: NotRequired[TaskComparison]  # the task that was asked for


def compare(output: OutputFolder, a: str, b: str, task: str | None = None) -> CheckpointComparison:
    names, categories = output.models(), output.index()["tasks"]
    for name in (a, b):
        if name not in names:
            raise InputError(f"{output.path} has no {quoted(name)}; it has {', '.join(names):.500}")
    if a == b:
        raise InputError(f"{a} is named twice; name two checkpoints")
    ours, theirs = _scores(output, a), _scores(output, b)
    rows = [
        _compared(name, categories.get(name, NO_CATEGORY), ours[name], theirs[name])
        for name in ours
        if name in theirs
    ]
    every = (score for side in (ours, theirs) for task in side.values() for score in task.values())
    means = [{row["task"]: row[side]["score"] for row in rows} for side in ("a", "b")]
    if not (difference := statistics.paired(means[0], means[1], statistics.scale(every))):
        raise InputError(f"{a} and {b} have scores for no task in common")
    statistics.correct([difference], 1)
    rows.sort(key=lambda row: -abs(_gap(row)))
    won = [row for row in rows if _gap(row) > statistics.ROUNDING]
    lost = [row for row in rows if _gap(row) < -statistics.ROUNDING]
    tasks = ComparedTasks(won=won, lost=lost, tied=len(rows) - len(won) - len(lost))
    result = CheckpointComparison(a=a, b=b, difference=difference, tasks=tasks)
    if task is not None:
        if not (row := next((row for row in rows if row["task"] == task), None)):
            raise InputError(f"{a} and {b} do not both have a score for {quoted(task)}")
        sides = _shown(output, a, task, row["a"]), _shown(output, b, task, row["b"])
        result["shown"] = {**row, "a": sides[0], "b": sides[1]}
    return result


def _scores(output: OutputFolder, model: str) -> SampleScores:
    wanted = output.index()["models"].get(model, {}).get("fingerprint", {})
    found: SampleScores = {}
    for (task, number), folder in output.samples_of(model).items():
        if (score := samples.outcome(folder, wanted)[1]["score"]) is not None:
            found.setdefault(task, {})[number] = score
    return found


def _compared(
    task: str, category: str, ours: dict[int, float], theirs: dict[int, float]
) -> TaskComparison:
    a, b = (sum(scores.values()) / len(scores) for scores in (ours, theirs))
    choose_a, choose_b = (max, min) if a >= b else (min, max)
    return {
        "task": task,
        "category": category,
        "a": Side(score=a, sample=choose_a(ours, key=ours.__getitem__)),
        "b": Side(score=b, sample=choose_b(theirs, key=theirs.__getitem__)),
    }


def _gap(row: TaskComparison) -> float:
    return row["a"]["score"] - row["b"]["score"]


def _shown(output: OutputFolder, model: str, task: str, side: Side) -> Side:
    messages = []
    with contextlib.suppress(InputError, KeyError):  # a legacy sample may have none
        history = read_object(output.sample(model, task, side["sample"]) / samples.HISTORY)
        messages = history["messages"]
    return {**side, "messages": messages}
