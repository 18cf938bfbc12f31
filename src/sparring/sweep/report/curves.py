"""Each measure of a sweep across its models, for tables and plots."""

from typing import TypedDict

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
