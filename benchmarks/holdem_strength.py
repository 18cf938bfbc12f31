"""Tabular MCCFR and Deep CFR, each trained alone and with no search."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.stack import sparring_json, trained
from benchmarks.table import Row

HANDS, LBR_HANDS = 200_000, 2000


def _figure(result: dict[str, Any], key: str) -> str:
    return "{:+,.0f} [{:+,.0f}, {:+,.0f}]".format(result[key], *result["interval"])


def head_to_head(what: str, ours: Path, theirs: Path | str, target: bool = True) -> Row:
    found = sparring_json("match", ours, theirs, "--games", HANDS)
    figure, won = _figure(found, "mbb_per_hand"), found["interval"][0] > 0
    return Row(f"{what}, mbb/hand", figure, "", "above 0" if target else "", won)


def alone(name: str, model: Path) -> Iterator[Row]:
    yield head_to_head(f"{name} from equity", model, "equity", target=False)
    lost = _figure(sparring_json("exploit", model, "--hands", LBR_HANDS), "lbr_mbb_per_hand")
    yield Row(f"{name} loses to local best response, mbb/hand", lost, "", "", True)


def rows(folder: Path) -> Iterator[Row]:
    deep = trained("holdem", folder / "deep", [10])[10]
    tabular = trained("holdem-blueprint", folder / "tabular", [3, 10, 30])
    yield head_to_head("holdem-blueprint, 3 minutes, from holdem's 10", tabular[3], deep)
    for minutes, model in tabular.items():
        yield from alone(f"holdem-blueprint, {minutes} minutes,", model)
    yield from alone("holdem, 10 minutes,", deep)
