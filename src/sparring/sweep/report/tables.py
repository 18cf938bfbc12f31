"""The report in words and tables, for the terminal and the page alike."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from sparring.errors import counted
from sparring.sweep.report.curves import Curve, game_curves
from sparring.sweep.report.format import ModelReport, Pick, ScoreDifference, SweepReport, entrants

Breakdown = Literal[
    "pass_at_k", "categories", "zeroed_by_cause", "unscored_by_cause", "stop_reasons", "means"
]
NONE = "-"
SHOWN_FLAGS = 20
NOT_TOKEN_EXACT = (
    "is a reference row and is not token-exact: its server rendered the prompt and parsed the tool "
    "calls. It is not ranked."
)


class ReportTable(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


def verdict(report: SweepReport) -> str:
    if not (pick := report.get("pick")):
        return _verdict_of_means(report)
    entered = entrants(pick)
    if any(model["ranked"] and model["name"] not in entered for model in report["models"]):
        earlier = f"An earlier pick, among {len(entered)} of them, chose {pick['name']}."
        return f"{_verdict_of_means(report)} {earlier}"
    if report["best"] == pick["name"]:
        return _pick_phrase(pick)
    return f"{_pick_phrase(pick)} Over all samples: {_verdict_of_means(report)}"


def _pick_phrase(pick: Pick) -> str:
    last, rivals = pick["rounds"][-1], pick["contenders"]
    fresh = f"{counted(last['tasks'] * last['samples'], 'fresh sample')} of these tasks"
    if pick["scored_on"] == "held_back_tasks":
        fresh = f"{counted(last['tasks'], 'held-back task')}"
    said = (
        f"Pick {pick['name']}. It scores {number(pick['score'])} {_span(pick['interval'])} "
        f"on {fresh}, which had no part in the choice."
    )
    if unscored := pick.get("unscored"):
        said += f" That leaves out {unscored:,} of them, which had no score."
    if rivals:
        return f"{said} It cannot be told from {', '.join(rivals)}."
    if len(pick["rounds"][0]["checkpoints"]) == 1:
        return f"{said} No other checkpoint finished."
    return f"{said} Its lead over the others is real."


def _verdict_of_means(report: SweepReport) -> str:
    models = [model for model in report["models"] if model["ranked"]]
    if not models:
        phrases = [_score_phrase(model) for model in report["models"] if model["scored"]]
        if not phrases and not report["tasks"]:
            phrases = [_games_phrase(report)]
        return f"{'; '.join(phrases) or 'No sample has a score'}."
    if not report["best"]:
        if len(models) == 1:
            return f"{_score_phrase(models[0])}, which is no more than doing nothing scores."
        return "No checkpoint scores more than doing nothing does."
    best = next(model for model in models if model["name"] == report["best"])
    claim = _score_phrase(best)
    if len(models) == 1:
        return f"{claim}."
    gaps = {model["name"]: model["difference_from_best"] for model in models if model is not best}
    close = [name for name, gap in gaps.items() if gap is None or not gap["real"]]
    if not close:
        return f"{claim}, the best, and its lead over every other checkpoint is real."
    rivals = "any other" if 1 < len(close) == len(models) - 1 else ", ".join(close)
    place = "tied for first place" if report["tied_for_best"] else "the best"
    return f"{claim}, {place}, but these tasks cannot tell it from {rivals}."


def progress_line(report: SweepReport, name: str) -> str:
    """Of the checkpoint that has just been added."""
    (model,) = (model for model in report["models"] if model["name"] == name)
    said = _score_phrase(model) if model["scored"] else f"{name} has no score"
    best = f"; the best is {report['best']}" if report["best"] else ""
    return f"{said}{best}. See {report['output']}/report.html"


def cautions(report: SweepReport) -> list[str]:
    models, floor, lines = report["models"], report["floor"], []
    if floor["tasks"]:
        over = counted(floor["tasks"], "task")
        lines += [f"Doing nothing scores {number(floor['mean_score'])}, over {over}."]
    if (least := report["scale"][0]) < 0 and any(model["zeroed_by_cause"] for model in models):
        lines += [f"A sample whose reward failed scores 0, but is ranked as if {least:g}."]
    pick = report.get("pick")
    if pick:
        lines += [f"The table's score for {pick['name']} includes the episodes that chose it."]
        if pick["scored_on"] == "held_back_tasks" and len({m["scored"] for m in models}) > 1:
            lines += ["Only the winner ran the held-back tasks."]
        lines += [f"{name} failed, so the pick left it out." for name in pick["left_out"]]
    for model in models:
        if not model["token_exact"]:
            lines += [f"{model['name']} {NOT_TOKEN_EXACT}"]
            continue
        if not model["scored"] or model["ranked"] or pick:
            continue
        share = f"{len(model['task_scores'])} of {report['tasks']}"
        lines += [f"{model['name']} has scores for only {share} tasks, and is not ranked."]
    scored_tasks = {frozenset(model["task_scores"]) for model in models if model["ranked"]}
    if len(scored_tasks) > 1 and not pick:
        lines += ["Checkpoints have scores for different tasks, so they are ranked task by task."]
    for model in models:
        ladder = model["games"]["ladder"] if model["games"] else None
        if ladder and ladder["bound"]:
            lines += [f"{model['name']}'s Elo is only a bound, as some results were all one way."]
    known = [(model["name"], model["conditions"]) for model in models if model["conditions"]]
    for name, ours in known:
        first_name, first = known[0]
        if keys := [key for key in ours if ours[key] != first.get(key)]:
            lines += [f"{name} differs from {first_name} in {', '.join(keys)}."]
    if old := sum(model["without_fingerprint"] for model in models):
        lines += [f"No fingerprint says what made {counted(old, 'sample')}."]
    zeroed, unscored = dict[str, str](), dict[str, str]()
    for model in models:
        for cause, text in model["zeroed_examples"].items():
            zeroed.setdefault(cause, f"Scored 0 ({cause}), for example: {model['name']}, {text}")
        for cause, text in model["unscored_examples"].items():
            unscored.setdefault(cause, f"Unscored ({cause}), for example: {model['name']}, {text}")
    return [*lines, *_conduct_cautions(report), *zeroed.values(), *unscored.values()]


def _conduct_cautions(report: SweepReport) -> list[str]:
    flagged, errors = [], []
    for name, conduct in report["behaviour"].items():
        if conduct["flagged"]:
            flagged += [f"{conduct['flagged']:.1%} of {name}'s"]
        if example := conduct["tool_error_example"]:
            errors += [f"A tool failed, for example: {name}, {example}"]
    said = f"Some episodes wrote a score file or looked for the verifier: {', '.join(flagged)}."
    return [said, *errors[:1]] if flagged else errors[:1]


def tables(report: SweepReport) -> list[ReportTable]:
    models = report["models"]
    header = ["checkpoint", "score", "95% interval", f"against {report['first'] or 'the first'}"]
    rows = [
        [
            model["name"] if model["token_exact"] else f"{model['name']} (not token-exact)",
            number(model["mean_score"]),
            _span(model["interval"]),
            difference_text(model["difference_from_first"]),
            str(len(model["task_scores"])),
            f"{model['scored']}/{model['scored'] + model['unscored']}",
        ]
        for model in models
    ]

    def spread(
        title: str, key: Breakdown, cell: Callable[[float | None], str], prefix: str = ""
    ) -> ReportTable:
        columns = list(dict.fromkeys(column for model in models for column in model[key]))
        cells = [[m["name"], *(cell(m[key].get(column)) for column in columns)] for m in models]
        return ReportTable(title, ["checkpoint", *(prefix + column for column in columns)], cells)

    found = [
        ReportTable("Scores", [*header, "tasks", "samples scored"], rows),
        spread("Tasks passed in full", "pass_at_k", number, "pass@"),
        spread("Scores by category", "categories", number),
        spread("Scored 0 as the verifier failed", "zeroed_by_cause", lambda count: str(count or 0)),
        spread("Unscored samples", "unscored_by_cause", lambda count: str(count or 0)),
        spread("Stop reasons", "stop_reasons", lambda count: str(count or 0)),
        spread("An episode's mean", "means", lambda mean: number(mean, ",.1f")),
        *_conduct_tables(report),
        *_pick_tables(report),
    ]
    if not report["tasks"]:
        found = []
    found.append(_games_table(report))
    return [table for table in found if len(table.header) > 1]


def _conduct_tables(report: SweepReport) -> list[ReportTable]:
    """Only those that have something to show."""
    found, behaviour = [], report["behaviour"]
    shares = {
        name: [conduct["limit_hit"], conduct["malformed_call"], conduct["tool_error"]]
        for name, conduct in behaviour.items()
    }
    if any(map(any, shares.values())):
        header = ["checkpoint", "hit a limit", "malformed call", "tool error"]
        rows = [[name, *(f"{share:.1%}" for share in row)] for name, row in shares.items()]
        found.append(ReportTable("Shares of episodes", header, rows))
    if flags := report["flags"][:SHOWN_FLAGS]:
        rows = [[f["model"], f["task"], str(f["sample"]), f["kind"], f["text"]] for f in flags]
        header = ["checkpoint", "task", "sample", "flag", "call"]
        found.append(ReportTable("Flagged episodes", header, rows))
    return found


def _pick_tables(report: SweepReport) -> list[ReportTable]:
    if not (pick := report.get("pick")):
        return []
    rows = []
    for place, step in enumerate(pick["rounds"], start=1):
        names = step["checkpoints"]
        label = "score" if place == len(pick["rounds"]) else str(place)
        who = f"all {len(names)}" if place == 1 else ", ".join(names)
        rows.append([label, who, str(step["tasks"]), str(step["samples"])])
    title = f"The pick's rounds: {counted(pick['episodes'], 'episode')}"
    return [ReportTable(title, ["round", "checkpoints", "tasks", "samples"], rows)]


def _games_table(report: SweepReport) -> ReportTable:
    curves = game_curves(report)

    def cell(curve: Curve, name: str) -> str:
        if not (point := curve["points"].get(name)):
            return NONE
        form = f".{curve['decimals']}f"
        value = number(point["value"], form)
        return f"{value} {_span(point['interval'], form)}" if point["interval"] else value

    rows = [[m["name"], *(cell(curve, m["name"]) for curve in curves)] for m in report["models"]]
    return ReportTable("Games", ["checkpoint", *(curve["title"] for curve in curves)], rows)


def _games_phrase(report: SweepReport) -> str:
    played = sum(bool(model["games"]) for model in report["models"])
    return f"This sweep has no tasks, and {counted(played, 'model')} finished its games"


def number(value: float | None, form: str = ".3f") -> str:
    return NONE if value is None else format(value, form)


def _score_phrase(model: ModelReport) -> str:
    return f"{model['name']} scores {number(model['mean_score'])} {_span(model['interval'])}"


def _span(interval: list[float] | None, form: str = ".3f") -> str:
    return f"[{interval[0]:{form}}, {interval[1]:{form}}]" if interval else NONE


def difference_text(found: ScoreDifference | None) -> str:
    if not found:
        return NONE
    text = f"{found['mean']:+.3f} {_span(found['interval'], '+.3f')}"
    return f"{text} real" if found["real"] else text
