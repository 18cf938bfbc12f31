"""The report as plain values, from an output folder alone."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from statistics import fmean

from sparring.llm.checkpoints.checkpoint import step_in
from sparring.sweep.games.results import stored_result
from sparring.sweep.output import IndexEntry, OutputFolder
from sparring.sweep.pick.stored import stored_pick
from sparring.sweep.report import statistics
from sparring.sweep.report.behaviour import Behaviour
from sparring.sweep.report.format import (
    Conduct,
    ModelReport,
    Pick,
    ScoreDifference,
    SweepReport,
    entrants,
)
from sparring.sweep.report.statistics import RANKED_SHARE, ROUNDING
from sparring.sweep.sample_format import Score
from sparring.sweep.samples import SampleState, outcome, stored_score
from sparring.sweep.tasks.bundle import NO_CATEGORY

MEANS = ("response_tokens", "assistant_tokens", "assistant_turns", "tool_call_count")

Scale = tuple[float, float]


def summarise(output: OutputFolder) -> SweepReport:
    names, index = output.models(), output.index()
    tasks: dict[str, str] = index["tasks"] or {
        task: NO_CATEGORY for name in names for task, _ in output.samples_of(name)
    }
    pick = stored_pick(output)
    entries = {name: index["models"].get(name, {}) for name in names}
    tallies = [_Tally(output, name, tasks, entries[name], pick) for name in names]
    floors = {task: _floor(output, task) for task in tasks}
    known = [score for score in floors.values() if score is not None]
    every = (score for tally in tallies for task in tally.scores.values() for score in task)
    scale = statistics.scale(itertools.chain(every, known))
    models = [_model(output, tally, tasks, entries[tally.name], scale) for tally in tallies]
    scored = [model for model in models if model["task_scores"]]
    checkpoints = [model for model in scored if model["token_exact"]]
    most = max((len(model["task_scores"]) for model in checkpoints), default=0)
    for model in checkpoints:
        model["ranked"] = len(model["task_scores"]) >= RANKED_SHARE * most
    rivals = [_as_ranked(*pair, scale[0]) for pair in zip(models, tallies, strict=True)]
    leaders = _picked(rivals, pick) or _leaders([model for model in rivals if model["ranked"]])
    first = next(iter(checkpoints or scored), None)
    from_first = _differences(models, first, len(scored) - 1, scale)
    best = [model for model in leaders if _beats_floor(model, floors, scale[0])]
    # The best was picked by these same scores, so every pair counts as having been tried.
    pairs = len(scored) * (len(scored) - 1) // 2
    from_best = _differences(rivals, next(iter(best or leaders), None), pairs, scale)
    for model in models:
        model["difference_from_first"] = from_first.get(model["name"])
        model["difference_from_best"] = from_best.get(model["name"])
    report: SweepReport = {
        "output": str(output.path),
        "tasks": len(tasks),
        "first": first["name"] if first else None,
        "best": best[0]["name"] if best else None,
        "tied_for_best": [model["name"] for model in best] if len(best) > 1 else [],
        "floor": {"mean_score": _mean(known), "tasks": len(known), "task_scores": floors},
        "models": models,
        "scale": list(scale),
        "behaviour": _conduct(tallies, scale),
        "flags": [flag for tally in tallies for flag in tally.behaviour.flags],
    }
    if pick:
        report["pick"] = pick
    return report


class _Causes:
    def __init__(self) -> None:
        self.counts = Counter[str]()
        self.examples: dict[str, str] = {}

    def note(self, task: str, record: Score) -> None:
        if cause := record["cause"]:
            self.counts[cause] += 1
            detail = record.get("detail")
            self.examples.setdefault(cause, f"{task}: {detail}" if detail else task)


class _Tally:
    """Of one model's samples."""

    def __init__(
        self,
        output: OutputFolder,
        name: str,
        tasks: Iterable[str],
        entry: IndexEntry,
        pick: Pick | None,
    ) -> None:
        self.name, self.behaviour = name, Behaviour(name)
        self.scores = defaultdict[str, list[float]](list)
        self.zeroed_of = Counter[str]()  # by task
        self.listed = defaultdict[str, list[float]](list)
        self.zeroed, self.unscored, self.reasons = _Causes(), _Causes(), Counter[str]()
        self.figures, self.unfingerprinted = defaultdict[str, list[float]](list), 0
        # A pick that holds back tasks leaves out samples on purpose.
        self._may_lack = bool(pick and pick["scored_on"] == "held_back_tasks")
        for task, number in itertools.product(tasks, range(output.expected_samples(name))):
            self._add(output.sample(name, task, number), task, number, entry)

    def _add(self, folder: Path, task: str, number: int, entry: IndexEntry) -> None:
        sample, record = outcome(folder, entry.get("fingerprint", {}))
        if sample.state == SampleState.MISSING and self._may_lack:
            return
        if sample.state == SampleState.COMPLETE:
            self.reasons[sample.summary["termination_reason"]] += 1
            self.unfingerprinted += not sample.fingerprint
            self.behaviour.note(folder, task, number)
            for key in sample.summary.keys() & MEANS:
                self.figures[key].append(sample.summary[key])
        causes = self.unscored if record["score"] is None else self.zeroed
        causes.note(task, record)
        if (score := record["score"]) is not None:
            self.scores[task].append(score)
            self.zeroed_of[task] += bool(record["cause"])
            if (of_listed := record.get("score_of_listed")) is not None:
                self.listed[task].append(of_listed)


def _model(
    output: OutputFolder, tally: _Tally, tasks: Mapping[str, str], entry: IndexEntry, scale: Scale
) -> ModelReport:
    name, scores, zeroed, unscored = tally.name, tally.scores, tally.zeroed, tally.unscored
    means = {task: fmean(values) for task, values in scores.items()}
    most = max(map(len, scores.values()), default=0)
    ks = [k for k in range(1, most + 1) if k in (5, 10, most) or k.bit_count() == 1]
    return {
        "name": name,
        "step": entry.get("step", step_in(name)),
        "mean_score": _mean(means.values()),
        "interval": statistics.interval([*means.values()], *scale) if means else None,
        "mean_score_of_listed": _mean(map(fmean, tally.listed.values())),
        "scored": sum(map(len, scores.values())),
        "zeroed_by_cause": dict(zeroed.counts.most_common()),
        "zeroed_examples": zeroed.examples,
        "unscored": unscored.counts.total(),
        "unscored_by_cause": dict(unscored.counts.most_common()),
        "unscored_examples": unscored.examples,
        "pass_at_k": {str(k): statistics.pass_at(k, [*scores.values()], scale[1]) for k in ks},
        "categories": {
            category: _mean(mean for task, mean in means.items() if tasks[task] == category)
            for category in sorted(set(tasks.values()))
        },
        "stop_reasons": dict(tally.reasons.most_common()),
        "means": {key: _mean(tally.figures[key]) for key in MEANS},
        "without_fingerprint": tally.unfingerprinted,
        "conditions": entry.get("conditions"),
        "task_scores": means,
        "token_exact": entry.get("token_exact", True),
        "games": stored_result(output.games(name, entry["games"])) if "games" in entry else None,
        # These depend on the other checkpoints, so `summarise` sets them.
        "ranked": False,
        "difference_from_first": None,
        "difference_from_best": None,
    }


def _as_ranked(model: ModelReport, tally: _Tally, least: float) -> ModelReport:
    """On a scale from -1, breaking the reward must not beat a wrong answer."""
    means = {
        task: mean + least * tally.zeroed_of[task] / len(tally.scores[task])
        for task, mean in model["task_scores"].items()
    }
    return {**model, "task_scores": means}


def _conduct(tallies: list[_Tally], scale: Scale) -> dict[str, Conduct]:
    k = min((max(map(len, t.scores.values())) for t in tallies if t.scores), default=1)
    found = {}
    for tally in tallies:
        if episodes := tally.behaviour.episodes:
            counts = tally.behaviour.counts
            found[tally.name] = Conduct(
                limit_hit=counts["limit_hit"] / episodes,
                malformed_call=counts["malformed_call"] / episodes,
                tool_error=counts["tool_error"] / episodes,
                flagged=counts["flagged"] / episodes,
                all_passed=statistics.all_pass(k, [*tally.scores.values()], scale[1]),
                k=k,
                tool_error_example=tally.behaviour.tool_error,
            )
    return found


def _picked(models: list[ModelReport], pick: Pick | None) -> list[ModelReport]:
    """The pick stands as the best until its rivals have had as many episodes, or others come."""
    if not pick:
        return []
    entered = entrants(pick)
    checkpoints = [model for model in models if model["token_exact"]]
    if any(model["name"] not in entered for model in checkpoints):
        return []
    if len({model["scored"] + model["unscored"] for model in checkpoints}) == 1:
        return []
    return [model for model in checkpoints if model["name"] == pick["name"]]


def _floor(output: OutputFolder, task: str) -> float | None:
    stored = stored_score(output.floor(task))
    return stored["score"] if stored else None


def _leaders(models: list[ModelReport]) -> list[ModelReport]:
    """Compares with each task's mean over checkpoints, so that missing hard tasks is no gain."""
    scores = defaultdict[str, list[float]](list)
    for model in models:
        for task, score in model["task_scores"].items():
            scores[task].append(score)
    task_means = {task: fmean(values) for task, values in scores.items()}

    def lead(model: ModelReport) -> float:
        return fmean(score - task_means[task] for task, score in model["task_scores"].items())

    most = max(map(lead, models), default=0)
    return [model for model in models if lead(model) > most - ROUNDING]


def _beats_floor(model: ModelReport, floors: Mapping[str, float | None], least: float) -> bool:
    gains = []
    for task, score in model["task_scores"].items():
        floor = floors[task]
        gains.append(score - (least if floor is None else floor))
    return fmean(gains) > ROUNDING


def _differences(
    models: list[ModelReport], base: ModelReport | None, family: int, scale: Scale
) -> dict[str, ScoreDifference]:
    """From the base, by name, corrected for a family of so many comparisons."""
    if base is None:
        return {}
    found = {}
    for model in models:
        if model is base:
            continue
        if difference := statistics.paired(model["task_scores"], base["task_scores"], scale):
            found[model["name"]] = difference
    statistics.correct([*found.values()], family)
    return found


def _mean(values: Iterable[float]) -> float | None:
    listed = list(values)
    return fmean(listed) if listed else None
