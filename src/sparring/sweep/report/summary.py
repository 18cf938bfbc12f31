"""The report as plain values, from an output folder alone."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from statistics import fmean

from sparring.llm.checkpoints.checkpoint import step_in
from sparring.sweep.games.results import stored_result
from sparring.sweep.output import IndexEntry, OutputFolder
from sparring.sweep.report import statistics
from sparring.sweep.report.format import ModelReport, ScoreDifference, SweepReport
from sparring.sweep.sample_format import Score
from sparring.sweep.samples import SCORE, SampleState, inspect, stored_score
from sparring.sweep.tasks.bundle import NO_CATEGORY

RANKED_SHARE = 0.8  # of the tasks that the most complete checkpoint has scores for
ROUNDING = 1e-9  # means that differ by less are equal
MEANS = ("response_tokens", "assistant_tokens", "assistant_turns", "tool_call_count")


def summarise(output: OutputFolder) -> SweepReport:
    names, index = output.models(), output.index()
    tasks: dict[str, str] = index["tasks"] or {
        task: NO_CATEGORY for name in names for task, _ in output.samples_of(name)
    }
    models = [_model(output, name, tasks, index["models"].get(name, {})) for name in names]
    scored = [model for model in models if model["task_scores"]]
    checkpoints = [model for model in scored if model["token_exact"]]
    most = max((len(model["task_scores"]) for model in checkpoints), default=0)
    for model in checkpoints:
        model["ranked"] = len(model["task_scores"]) >= RANKED_SHARE * most
    leaders = _leaders([model for model in models if model["ranked"]])
    first = next(iter(checkpoints or scored), None)
    from_first = _differences(models, first, len(scored) - 1)
    floors = {task: _floor(output, task) for task in tasks}
    known = [score for score in floors.values() if score is not None]
    best = [model for model in leaders if _beats_floor(model, floors)]
    # The best was picked by these same scores, so every pair counts as having been tried.
    pairs = len(scored) * (len(scored) - 1) // 2
    from_best = _differences(models, next(iter(best or leaders), None), pairs)
    for model in models:
        model["difference_from_first"] = from_first.get(model["name"])
        model["difference_from_best"] = from_best.get(model["name"])
    return {
        "output": str(output.path),
        "tasks": len(tasks),
        "first": first["name"] if first else None,
        "best": best[0]["name"] if best else None,
        "tied_for_best": [model["name"] for model in best] if len(best) > 1 else [],
        "floor": {"mean_score": _mean(known), "tasks": len(known), "task_scores": floors},
        "models": models,
    }


class _Causes:
    def __init__(self) -> None:
        self.counts = Counter[str]()
        self.examples: dict[str, str] = {}

    def note(self, task: str, record: Score) -> None:
        if cause := record["cause"]:
            self.counts[cause] += 1
            detail = record.get("detail")
            self.examples.setdefault(cause, f"{task}: {detail}" if detail else task)


def _model(
    output: OutputFolder, name: str, tasks: Mapping[str, str], entry: IndexEntry
) -> ModelReport:
    scores, listed = defaultdict[str, list[float]](list), defaultdict[str, list[float]](list)
    zeroed, unscored, reasons = _Causes(), _Causes(), Counter[str]()
    figures, unfingerprinted = defaultdict[str, list[float]](list), 0
    count = output.expected_samples(name)
    for task, number in ((task, number) for task in tasks for number in range(count)):
        folder = output.sample(name, task, number)
        sample = inspect(folder).against(entry.get("fingerprint", {}))
        record = Score(score=None, cause=str(sample.state), detail=sample.why)
        if sample.state == SampleState.COMPLETE:
            record = stored_score(folder / SCORE) or Score(score=None, cause="not_scored")
            reasons[sample.summary["termination_reason"]] += 1
            unfingerprinted += not sample.fingerprint
            for key in sample.summary.keys() & MEANS:
                figures[key].append(sample.summary[key])
        causes = unscored if record["score"] is None else zeroed
        causes.note(task, record)
        if (score := record["score"]) is not None:
            scores[task].append(score)
            if (of_listed := record.get("score_of_listed")) is not None:
                listed[task].append(of_listed)
    means = {task: fmean(values) for task, values in scores.items()}
    most = max(map(len, scores.values()), default=0)
    ks = [k for k in range(1, most + 1) if k in (5, 10, most) or k.bit_count() == 1]
    return {
        "name": name,
        "step": entry.get("step", step_in(name)),
        "mean_score": _mean(means.values()),
        "interval": statistics.interval([*means.values()], 0, 1) if means else None,
        "mean_score_of_listed": _mean(map(fmean, listed.values())),
        "scored": sum(map(len, scores.values())),
        "zeroed_by_cause": dict(zeroed.counts.most_common()),
        "zeroed_examples": zeroed.examples,
        "unscored": unscored.counts.total(),
        "unscored_by_cause": dict(unscored.counts.most_common()),
        "unscored_examples": unscored.examples,
        "pass_at_k": {str(k): statistics.pass_at(k, [*scores.values()]) for k in ks},
        "categories": {
            category: _mean(mean for task, mean in means.items() if tasks[task] == category)
            for category in sorted(set(tasks.values()))
        },
        "stop_reasons": dict(reasons.most_common()),
        "means": {key: _mean(figures[key]) for key in MEANS},
        "without_fingerprint": unfingerprinted,
        "conditions": entry.get("conditions"),
        "task_scores": means,
        "token_exact": entry.get("token_exact", True),
        "games": stored_result(output.games(name, entry["games"])) if "games" in entry else None,
        # These depend on the other checkpoints, so `summarise` sets them.
        "ranked": False,
        "difference_from_first": None,
        "difference_from_best": None,
    }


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


def _beats_floor(model: ModelReport, floors: Mapping[str, float | None]) -> bool:
    gains = (score - (floors[task] or 0) for task, score in model["task_scores"].items())
    return fmean(gains) > ROUNDING


def _differences(
    models: list[ModelReport], base: ModelReport | None, family: int
) -> dict[str, ScoreDifference]:
    """From the base, by name, corrected for a family of so many comparisons."""
    if base is None:
        return {}
    found = {}
    for model in models:
        if model is base:
            continue
        if difference := statistics.paired(model["task_scores"], base["task_scores"]):
            found[model["name"]] = difference
    statistics.correct([*found.values()], family)
    return found


def _mean(values: Iterable[float]) -> float | None:
    listed = list(values)
    return fmean(listed) if listed else None
