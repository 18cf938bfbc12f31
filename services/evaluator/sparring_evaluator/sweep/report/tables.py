"""The report in words and tables, for the terminal and the page alike."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

Report = Mapping[str, Any]
NONE = "-"


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


def verdict(report: Report) -> str:
    models = [model for model in report["models"] if model["scored"]]
    if not models:
        return "No sample has a score."
    best = next(model for model in models if model["name"] == report["best"])
    claim = f"{best['name']} scores {number(best['mean_score'])} {_span(best['interval'])}"
    if len(models) == 1:
        return f"{claim}."
    others = (model for model in models if model is not best)
    close = [m["name"] for m in others if not (m["difference_from_best"] or {}).get("real")]
    if not close:
        return f"{claim}, the best, and its lead over every other checkpoint is real."
    rivals = "any other" if 1 < len(close) == len(models) - 1 else ", ".join(close)
    return f"{claim}, the best, but these tasks cannot tell it from {rivals}."


def cautions(report: Report) -> list[str]:
    models, floor, lines = report["models"], report["floor"], []
    if floor["tasks"]:
        lines += [f"Doing nothing scores {number(floor['mean_score'])} ({floor['tasks']} tasks)."]
    if len({frozenset(model["task_scores"]) for model in models if model["scored"]}) > 1:
        lines += ["Checkpoints have scores for different tasks: go by the paired differences."]
    if len({code for model in models for code in model["conditions"]}) > 1:
        lines += [
            "The samples were not all made with the same tools, prompts, sampling and budgets."
        ]
    if old := sum(model["without_fingerprint"] for model in models):
        lines += [f"{old} samples have no fingerprint, so what made them is taken on trust."]
    examples = {k: v for model in reversed(models) for k, v in model["unscored_examples"].items()}
    return lines + [f"Unscored for {cause}, such as {text}" for cause, text in examples.items()]


def tables(report: Report) -> list[Table]:
    models = report["models"]
    header = ["checkpoint", "score", "95% interval", f"against {report['first'] or 'the first'}"]
    rows = [
        [
            model["name"],
            number(model["mean_score"]),
            _span(model["interval"]),
            _difference(model["difference_from_first"]),
            f"{model['scored']}/{model['scored'] + model['unscored']}",
        ]
        for model in models
    ]

    def spread(title: str, key: str, cell: Callable[[Any], str], prefix: str = "") -> Table:
        columns = list(dict.fromkeys(column for model in models for column in model[key]))
        cells = [[m["name"], *(cell(m[key].get(column)) for column in columns)] for m in models]
        return Table(title, ["checkpoint", *(prefix + column for column in columns)], cells)

    found = [
        Table("Scores", [*header, "scored"], rows),
        spread("Tasks passed in full", "pass_at_k", number, "pass@"),
        spread("Scores by category", "categories", number),
        spread("Unscored samples", "unscored_by_cause", lambda count: str(count or 0)),
        spread("Stop reasons", "stop_reasons", lambda count: str(count or 0)),
        spread("An episode's mean", "means", lambda mean: number(mean, ",.1f")),
    ]
    return [table for table in found if len(table.header) > 1]


def number(value: float | None, form: str = ".3f") -> str:
    return NONE if value is None else format(value, form)


def _span(interval: list[float] | None, form: str = ".3f") -> str:
    return f"[{interval[0]:{form}}, {interval[1]:{form}}]" if interval else NONE


def _difference(found: Mapping[str, Any] | None) -> str:
    if not found:
        return NONE
    return f"{found['mean']:+.3f} {_span(found['interval'], '+.3f')}{' real' * found['real']}"
