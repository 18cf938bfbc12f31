"""Each measure of a sweep across its models, for tables and plots."""

from collections.abc import Mapping
from typing import Any, TypedDict

from sparring.sweep.games.results import Estimate
from sparring.sweep.report.format import SweepReport


class Curve(TypedDict):
    title: str
    key: str  # its column in report.csv
    decimals: int
    points: dict[str, Estimate]  # by model; the interval may be empty
    levels: dict[str, float]  # to compare them with, by name


def score_curve(report: SweepReport) -> Curve:
    points = {
        model["name"]: Estimate(value=score, interval=model["interval"] or [])
        for model in report["models"]
        if (score := model["mean_score"]) is not None
    }
    floor = report["floor"]["mean_score"]
    levels = {"doing nothing": floor} if floor else {}
    return Curve(title="Score", key="mean_score", decimals=3, points=points, levels=levels)


def behaviour_curves(report: SweepReport) -> list[Curve]:
    """What explains a score. Those that say nothing here, as turns without tools, are left out."""
    conduct = report["behaviour"]
    k = next((found["k"] for found in conduct.values()), 1)
    means = {model["name"]: model["means"] for model in report["models"]}
    wanted: list[tuple[str, str, int, Mapping[str, Mapping[str, Any]], str]] = [
        ("Tokens an episode", "mean_response_tokens", 0, means, "response_tokens"),
        ("Turns an episode", "mean_assistant_turns", 1, means, "assistant_turns"),
        ("Share that hit a limit", "limit_hit", 3, conduct, "limit_hit"),
        ("Share with a malformed call", "malformed_call", 3, conduct, "malformed_call"),
        (f"Share of tasks where all {k} samples pass", "all_passed", 3, conduct, "all_passed"),
    ]
    has_calls = any(found["tool_call_count"] for found in means.values())
    has_calls |= any(found["malformed_call"] for found in conduct.values())
    silent = set() if has_calls else {"mean_assistant_turns", "malformed_call"}
    if k == 1:
        silent.add("all_passed")
    curves = []
    for title, key, decimals, figures, figure in wanted:
        values = {name: found[figure] for name, found in figures.items()}
        points = {n: Estimate(value=v, interval=[]) for n, v in values.items() if v is not None}
        if points and key not in silent:
            curves.append(Curve(title=title, key=key, decimals=decimals, points=points, levels={}))
    return curves


def game_curves(report: SweepReport) -> list[Curve]:
    curves: dict[str, Curve] = {}

    def curve(title: str, key: str, decimals: int) -> Curve:
        new = Curve(title=title, key=key, decimals=decimals, points={}, levels={})
        return curves.setdefault(key, new)

    for name, games in ((model["name"], model["games"]) for model in report["models"]):
        if not games:
            continue
        if ladder := games["ladder"]:
            rated = curve(f"Elo in {ladder['game']}", f"elo:{ladder['game']}", 0)
            rated["points"][name] = Estimate(value=ladder["value"], interval=ladder["interval"])
            rated["levels"] = ladder["players"]
        for game, estimate in games["exploitability"].items():
            curve(f"Exploitability in {game}", f"exploitability:{game}", 3)["points"][name] = (
                estimate
            )
        rate = Estimate(value=games["illegal_rate"], interval=[])
        curve("Illegal-move rate", "illegal_rate", 3)["points"][name] = rate
    return list(curves.values())
